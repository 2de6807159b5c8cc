// The query language, for a report, which has no server to ask. A test holds it to core/search/query.py.
import { casefold, LINK_TERM, phraseTest, tokensOf } from "page/phrases.js";

const [MAX_LENGTH, MAX_NESTING, MAX_WORDS] = [20000, 32, 32];
const WORD = String.raw`[\p{L}\p{N}_]`;
const LETTER = String.raw`[\p{L}_]`;
const DASHES = String.raw`\-\u2010-\u2015\u2212\ufe63\uff0d`;
const [DOUBLE, ANGLED, SINGLE] = ['"“”„‟″＂', "«»‹›「」『』", "'‘’‚‛`´"];
const QUOTES = DOUBLE + ANGLED + SINGLE;
const QUOTED = `[${DOUBLE}][^${DOUBLE}]*[${DOUBLE}]|[${ANGLED}][^${ANGLED}]*[${ANGLED}]|[${SINGLE}].*?[${SINGLE}](?!${WORD})`;
const PIECE = new RegExp(
  String.raw`[()]|(?<minus>[${DASHES}](?=[^\s)${DASHES}]))|(?:${QUOTED})\*?|[${QUOTES}]|[^\s()${DOUBLE}${ANGLED}]+`,
  "gsu",
);
const WILDCARD = new RegExp(String.raw`(?<=${LETTER})\*(?=\s|$)`, "u");
const FOREIGN_OPERATOR = new RegExp(
  String.raw`^[${DASHES}&+/]|\||&&|[,;]$|${LETTER}[,;?]${WORD}|[~^][\d.]*$|[\[\]{}]|^[!~=<>]${WORD}` +
    String.raw`|^(XOR|AROUND|(O?NEAR|W|PRE)/\d+f?|NEAR|[A-Za-z_.]+[:=]\S+)$`,
  "u",
);
const UNSUPPORTED = /^[a-z_]+:\S|^(is|has|to|url|filter|since|until|before|after|near|list|source|author):/;

const account = (name) => casefold(name ?? "").replace(/^@/, "");

/** Gives the test of whether a tweet matches. `languages` are those that the tweets can be told apart by. */
export function queryTest(query, languages) {
  if (query.length > MAX_LENGTH) throw new Error("The search is too long.");
  const pieces = [...query.matchAll(PIECE)];
  const next = () => pieces[0]?.[0] ?? "";
  const take = (piece) => next() === piece && pieces.shift();
  function fail(cause) {
    const place = next() ? `at character ${pieces[0].index + 1} of the query` : "at the end of the query";
    throw new Error(`${place}: ${cause}`);
  }

  function anyOf(depth) {
    const parts = [allOf(depth)];
    while (take("OR")) parts.push(allOf(depth));
    return (tweet) => parts.some((part) => part(tweet));
  }

  function allOf(depth) {
    const parts = [one(depth)];
    while (take("AND") || !["", ")", "OR"].includes(next())) parts.push(one(depth));
    return (tweet) => parts.every((part) => part(tweet));
  }

  function one(depth) {
    if (depth > MAX_NESTING) fail(`brackets and NOT may be nested ${MAX_NESTING} deep`);
    if (take("NOT") || (pieces[0]?.groups?.minus && pieces.shift())) {
      const part = one(depth + 1);
      return (tweet) => !part(tweet);
    }
    const isBracket = take("(");
    const test = isBracket ? anyOf(depth + 1) : leaf(next());
    if (isBracket && next() !== ")") fail("a ) is missing");
    pieces.shift();
    return test;
  }

  function leaf(piece) {
    if (["", ")", "AND", "OR"].includes(piece))
      fail(`a word or a phrase is missing${piece && ` before ${piece}`}`);
    const bare = piece.replace(/\*$/, "");
    if (QUOTES.includes(piece[0])) {
      if (bare.length < 2) fail("this quote is not closed");
      const inside = bare.slice(1, -1).trim() + piece.slice(bare.length);
      if (WILDCARD.test(inside.replace(/\*$/, ""))) fail("a * can only end a phrase");
      return WILDCARD.test(inside) ? phrase(inside.slice(0, -1), true) : phrase(inside, false);
    }
    if (/^(AND|OR|NOT)$/i.test(piece))
      fail(`write ${piece.toUpperCase()} in capitals, or put it in quotes to look for the word`);
    const test = filter(casefold(piece));
    if (test) return test;
    if (!piece.includes("://") && FOREIGN_OPERATOR.test(piece))
      fail(`join words with AND, OR or NOT, or put ${piece.slice(0, 40)} in quotes to look for it`);
    if (bare.includes("*")) fail("a * can only end a word. To look for a star itself, use quotes");
    return phrase(bare, bare !== piece);
  }

  function filter(piece) {
    const value = piece.slice(piece.indexOf(":") + 1);
    if (piece.startsWith("lang:")) {
      const [code] = value.split(/[-_]/);
      if (!languages.includes(code)) fail(`in this report, lang: takes ${languages.join(", ") || "nothing"}`);
      return (tweet) => tweet.lang === code;
    }
    if (piece.startsWith("from:")) {
      if (!/^@?[\p{L}\p{N}_][\p{L}\p{N}_.:@-]*$/u.test(value))
        fail("from: takes one account, with no space or quotes, as in from:ann");
      return (tweet) => [tweet.author, tweet.author_id].map(account).includes(account(value));
    }
    if (piece === "is:retweet") return (tweet) => tweet.retweet;
    if (UNSUPPORTED.test(piece) && !piece.includes("://"))
      fail(`${piece.slice(0, 40)} is not an operator here. There are lang:, from: and is:retweet`);
  }

  function phrase(text, isOpen) {
    const terms = tokensOf(text).map((token) => token.term);
    const words = terms.filter((term) => !/^\p{Lo}\p{M}*$/u.test(term));
    if (!terms.length || words.length > MAX_WORDS || terms.includes(LINK_TERM))
      fail(`'${text.slice(0, 80)}' is not a phrase of 1 to ${MAX_WORDS} words`);
    if (isOpen && !/[\p{L}\p{M}\p{N}_]$/u.test(terms.at(-1)))
      fail("the * does not follow the start of a word");
    const has = phraseTest(text, isOpen);
    return (tweet) => has(tweet.text);
  }

  const test = anyOf(0);
  if (next()) fail("this ) closes no bracket");
  return test;
}
