// Whether a text has a phrase, as core/text/phrases.py decides it. A test holds the two together.

const LOOKALIKES = { "'": "‘’‛ʼ´′", '"': "“”„", "-": "–—", " ": "\u200b" };
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", "#39": "'", nbsp: " " };
const DOMAINS = "com|co|org|net|gov|edu|io|app|ly|be|me|tv|gl|uk|social";
const HOST = String.raw`(?<![a-z\d-])(?:[a-z\d-]|(?<=[a-z\d])\.)*[a-z\d]\.(?:${DOMAINS})/`;
const LINK = String.raw`(?:https?:/|(?<![a-z\d])www\.[a-z\d]|${HOST})[!-~]*`;
const NAME = String.raw`\w+?(?=https?:/)|\w+(?:(?:-[a-z\d]+)*\.[a-z\d]+){2,}(?:-[a-z\d]+)*|\w+`;
const MARKUP = new RegExp(String.raw`(${LINK}|(?<![\p{L}\p{N}_]\p{M}*)@(?:${NAME}))`, "iu");
// Thai and Lao, Burmese, Khmer, Chinese and Japanese, in which each letter is a token.
const UNSPACED =
  "[\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u2e80-\\u312f\\u3190-\\u9fff\\uf900-\\ufaff\\u{20000}-\\u{3ffff}]";
const LETTER = String.raw`[\p{L}\p{M}\p{N}_]`;
const TOKEN = new RegExp(
  String.raw`((?:(?!${UNSPACED})${LETTER})+)|(?=${UNSPACED})${LETTER}(?:(?=${UNSPACED})\p{M})*|[\p{P}\p{S}\u{1f000}-\u{1faff}]`,
  "gu",
);
const JOINERS = ["-", "\u2010", "'"];
const VERB_ENDINGS = ["d", "ll", "m", "re", "ve"];
const JOINER = new RegExp(
  String.raw`(?<=${LETTER})(?:(?:[-\u2010\u2013](?!(?<=\d.)\d)|['’](?!(?:d|ll|m|re|ve)(?!${LETTER})))(?=${LETTER})|['’]$)`,
  "gu",
);
const LONGEST_NAME = 60;
export const LINK_TERM = "URL";

export const casefold = (text) =>
  text.replace(/[^ı]/gu, (letter) => letter.toLowerCase().toUpperCase().toLowerCase());
const plain = (text) => casefold(text.normalize("NFKD")).normalize("NFKD").replace(/\p{M}/gu, withoutAccent);
const withoutAccent = (mark) => (mark <= "\u036f" ? "" : mark);

function foldCharacter(character) {
  const alike = Object.keys(LOOKALIKES).find((ascii) => LOOKALIKES[ascii].includes(character));
  if (alike || /\p{Cf}|\p{Me}|\p{Variation_Selector}|\p{Emoji_Modifier}/u.test(character)) return alike ?? "";
  const folded = plain(character);
  return /\p{So}/u.test(character) && /^\p{L}{2,}$/u.test(folded) ? character : folded; // such as ™
}

const fold = (text) =>
  text
    .replace(/&(amp|lt|gt|quot|apos|#39|nbsp);/gi, (_, name) => ENTITIES[name.toLowerCase()])
    .replace(/[^ -~]/gu, foldCharacter)
    .toLowerCase();

/** Each has its `term`, whether it `touches` the one before, and whether it `joins` two halves of a word. */
export function tokensOf(text) {
  const tokens = [];
  for (const [index, part] of text.split(MARKUP).entries()) {
    if (index % 2) {
      tokens.push({ term: part[0] === "@" ? part.toLowerCase() : LINK_TERM, touches: true });
      continue;
    }
    let end = 0;
    for (const { 0: term, 1: word, index: start } of fold(part).matchAll(TOKEN)) {
      tokens.push({ term, isWord: Boolean(word), touches: start === end });
      end = start + term.length;
    }
  }
  for (const [at, token] of tokens.entries()) {
    const [before, after] = [tokens[at - 1], tokens[at + 1]];
    const isInside = JOINERS.includes(token.term) && before?.isWord && after?.isWord;
    token.joins =
      isInside && token.touches && after.touches && !/^\d\d$/.test(before.term.at(-1) + after.term[0]);
  }
  return tokens;
}

const isHyphen = (token) => token?.joins && token.term !== "'";
const contracts = (tokens, at, endings) =>
  tokens[at]?.joins && tokens[at].term === "'" && endings.includes(tokens[at + 1].term);

function standsAt(terms, isOpen, tokens, start) {
  let at = start;
  for (const [index, term] of terms.entries()) {
    if (index && ["#", "$"].includes(terms[index - 1]) && !tokens[at]?.touches) return false;
    if (index && isHyphen(tokens[at])) at++;
    if (isOpen && index === terms.length - 1) return tokens[at]?.term.startsWith(term);
    if (tokens[at++]?.term !== term) return false;
  }
  return !contracts(tokens, at, ["t"]);
}

/** The same, with "Wal-Mart" read as one word. */
function standsJoinedAt(terms, tokens, start) {
  let [at, hasJoined] = [start, false];
  for (const [index, term] of terms.entries()) {
    let word = tokens[at++]?.term;
    const isFound = () => hasJoined && index === terms.length - 1 && word === term;
    while (!isFound() && tokens[at]?.joins && !contracts(tokens, at, VERB_ENDINGS))
      [word, at, hasJoined] = [word + tokens[at + 1].term, at + 2, true];
    if (word !== term) return false;
  }
  return hasJoined;
}

/** The ways in which a name is typed, as `_forms` in core/search/topics.py has them. */
function forms(text) {
  const folded = plain(text.replaceAll("´", "'"));
  const joined = folded.replace(JOINER, "");
  const words = joined.match(/[\p{L}\p{N}_]+/gu) ?? [];
  const name = words.join("");
  if (name.length > LONGEST_NAME) return [text];
  const isName = /^[\p{L}\p{N}_]([\p{L}\p{N}_ &.']*[\p{L}\p{N}_])?$/u.test(joined);
  const tags = isName ? [words.length > 1 && `#${name}`, `@${name}`] : [];
  return [text, joined !== folded && joined, ...tags].filter(Boolean);
}

const squeezed = (text) => text.replace(/[^a-z\d]/g, "");
const read = new Map(); // by text: its letters and digits, which rule most phrases out, and then its tokens

/** Gives the test of whether a text has the phrase. If it `isOpen`, its last word may go on. */
export function phraseTest(phrase, isOpen) {
  const spellings = forms(phrase).map((form) => {
    const terms = tokensOf(form).flatMap((token) => (isHyphen(token) ? [] : [token.term]));
    return { terms, letters: squeezed(terms.join("")) };
  });
  return (text) => {
    if (!read.has(text)) read.set(text, { letters: squeezed(fold(text)) });
    const own = read.get(text);
    return spellings.some(({ terms, letters }) => {
      if (!own.letters.includes(letters)) return false;
      own.tokens ??= tokensOf(text);
      return own.tokens.some(
        (_, at, tokens) =>
          (standsAt(terms, isOpen, tokens, at) || (!isOpen && standsJoinedAt(terms, tokens, at))) &&
          !contracts(tokens, at - 1, [...VERB_ENDINGS, "s", "t"]),
      );
    });
  };
}
