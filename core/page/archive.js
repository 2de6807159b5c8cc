// A report's answers to the views' questions, from the counts and tweets that document.py packed into it.
import { cut, isoTime } from "page/calendar.js";
import { byId, h, save } from "page/dom.js";
import { clock, DAY, DRAWS, LABELS, sum, tweetsIn } from "page/format.js";
import { queryTest } from "page/search.js";

const PAGE = 30;
const TOP_AUTHORS = 10;
const SURE = 0.6; // the confidence at which a tweet is quoted before others
const COUNTS = [...LABELS, "skipped", "flood"];

async function unpacked(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const rowsOf = (columns) =>
  Object.values(columns)[0].map((_, at) =>
    Object.fromEntries(Object.keys(columns).map((name) => [name, columns[name][at]])),
  );
const added = (rows) => COUNTS.map((name) => sum(rows.map((row) => row[name] ?? 0)));

export const report = JSON.parse(byId("data").textContent);
const { timeline, whole } = report;
const packed = await unpacked(report.packed);
const carried = rowsOf(packed.tweets);
const cells = new Map(
  Object.entries(packed.counts).map(([lang, columns]) => [
    lang,
    Map.groupBy(rowsOf(columns), (row) => row.topic),
  ]),
);
clock.zone = timeline.zone ?? clock.zone;
clock.withYears = timeline.end - timeline.start > 300 * DAY;

const cellsOf = (topic, lang) => cells.get(lang)?.get(topic) ?? [];
const isWhole = ({ start, end }) => start === whole.start && end === whole.end;
const isUnfiltered = (query) => isWhole(query) && !query.lang && !query.search;

/** A tweet with a stray time is in the totals, and in no step. */
function during(query) {
  const [start, end] = [Math.max(query.start, timeline.start), Math.min(query.end, timeline.end)];
  return ({ time }) => isWhole(query) || (time >= start && time < end);
}

function wholeSteps(step) {
  const edges = cut(Math.max(0, timeline.start - 2 * step), timeline.end + 2 * step, step);
  const first = edges.findLastIndex((edge) => edge <= timeline.start);
  const own = edges.slice(first, edges.findIndex((edge) => edge >= timeline.end) + 1);
  return own.map((edge) => Math.min(Math.max(edge, whole.start), whole.end));
}

/** What the dashboard's server gives for a period. */
export function overview({ step: asked = "", lang = "" }) {
  const step = timeline.steps.includes(Number(asked)) ? Number(asked) : timeline.step;
  const edges = step ? wholeSteps(step) : [whole.start, whole.end];
  const isDated = during({ start: 0, end: Infinity });
  const topics = report.topics.map((topic) => {
    const own = cellsOf(topic.name, lang);
    const steps = Map.groupBy(own.filter(isDated), ({ time }) => edges.findLastIndex((edge) => edge <= time));
    const series = step ? edges.slice(1).map((_, at) => added(steps.get(at) ?? [])) : [];
    return { ...topic, counts: added(own), series, ...(lang && { before: null, estimate: null }) };
  });
  return {
    step,
    steps: timeline.steps,
    edges,
    range: [whole.start, whole.end],
    topics,
    alerts: report.alerts,
  };
}

/** How many tweets a theme or a top author has in the whole file, where that was counted. */
function countedMatches(query) {
  const { topic, label, theme, author } = query;
  if (!isUnfiltered(query) || Boolean(theme) === Boolean(author)) return undefined;
  if (theme) return countedThemes(query)?.[label]?.find((each) => each.query === theme)?.tweets;
  const counts = report.authors[topic].authors.find((each) => each.author === author)?.counts;
  return counts && (label ? counts[COUNTS.indexOf(label)] : tweetsIn(counts));
}

function countedThemes(query) {
  const found = report.themes[query.topic];
  return isUnfiltered(query) && found.under === DRAWS && !found.estimated ? found : undefined;
}

/** The report has every tweet of the list whose draw is under this, so those are an even sample of it. */
function evenDraws(query) {
  const [start, end] = [Math.max(query.start, whole.start), Math.min(query.end, whole.end)];
  const authors = ["", countedMatches(query) !== undefined && query.author];
  const covers = (list) =>
    [query.topic, "all"].includes(list.topic) &&
    authors.includes(list.author) &&
    list.start <= start &&
    list.end >= end;
  return Math.max(0, ...report.lists.filter(covers).map((list) => list.under));
}

function selected(query) {
  const { topic, label, lang, author } = query;
  const tests = [query.theme, query.search].filter(Boolean).map((text) =>
    queryTest(
      text,
      report.languages.filter((code) => code !== "und"),
    ),
  );
  const [under, isDuring] = [evenDraws(query), during(query)];
  const isLabelled = (tweet) =>
    tweet.floods.includes(topic) ? label === "flood" : !label || tweet.toward[topic] === label;
  return carried.filter(
    (tweet) =>
      tweet.draw < under &&
      Object.hasOwn(tweet.toward, topic) &&
      isDuring(tweet) &&
      isLabelled(tweet) &&
      (!lang || tweet.lang === lang) &&
      (!author || tweet.author === author) &&
      tests.every((test) => test(tweet)),
  );
}

/** A tweet as a topic's list has it. The confidence is the tone's, so another label has none. */
function listedIn(topic, tweet) {
  const label = tweet.toward[topic];
  const confidence = label === tweet.toward.all ? tweet.confidence : null;
  return { ...tweet, label, confidence, words: Object.hasOwn(tweet.words, topic) ? tweet.words[topic] : {} };
}

function extent(query) {
  const counts = added(cellsOf(query.topic, query.lang ?? "").filter(during(query)));
  const total = query.label ? counts[COUNTS.indexOf(query.label)] : tweetsIn(counts);
  const kept = selected({ ...query, theme: "", search: "", author: "" }).length;
  return { kept, total: Math.max(kept, total), under: evenDraws(query), matches: countedMatches(query) };
}

/** Themes are found once, in the whole period. A narrower view counts them again among its own tweets. */
function themes(query) {
  if (countedThemes(query)) return { ...countedThemes(query), total: 0 };
  const counted = (label) => {
    const own = selected({ ...query, label });
    return report.themes[query.topic][label]
      .map((theme) => ({ ...theme, tweets: own.filter(queryTest(theme.query, report.languages)).length }))
      .filter((theme) => theme.tweets)
      .sort((one, other) => other.tweets - one.tweets);
  };
  return { negative: counted("negative"), positive: counted("positive"), recounted: true, ...extent(query) };
}

function authors(query) {
  if (isUnfiltered(query)) return report.authors[query.topic];
  const named = selected(query).filter((tweet) => tweet.author);
  const counted = [...Map.groupBy(named, (tweet) => tweet.author)].map(([author, own]) => ({
    author,
    counts: [...LABELS, null].map(
      (label) => own.filter((tweet) => tweet.toward[query.topic] === label).length,
    ),
  }));
  const top = counted.sort((one, other) => sum(other.counts) - sum(one.counts)).slice(0, TOP_AUTHORS);
  return { authors: top, read: named.length, partial: evenDraws(query) < DRAWS };
}

/** Text that a spreadsheet will not act on, as `cell` in core/escaping.py makes it. */
function cell(text) {
  const hex = (letter, digits) => letter.charCodeAt(0).toString(16).padStart(digits, "0");
  const escaped = (letter) =>
    letter === "\r" ? "\\r" : letter > "ÿ" ? `\\u${hex(letter, 4)}` : `\\x${hex(letter, 2)}`;
  const safe = text
    .replaceAll("\r\n", "\n")
    .replace(/(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escaped);
  return /^\s*[=+\-@＝＋－＠]|^\t/.test(safe) ? `'${safe}` : safe;
}

function exportCsv(query, file, part) {
  const quoted = (value) => `"${String(value ?? "").replaceAll('"', '""')}"`;
  const row = ({ id, time, label, confidence, text, author, url }) => {
    const own = [cell(id), time ? isoTime(time) : "", label, confidence, cell(text), cell(author ?? ""), url];
    return (part ? [...own, part] : own).map(quoted).join(",");
  };
  const rows = selected(query).map((tweet) => row(listedIn(query.topic, tweet)));
  const lines = [`\ufeffid,time,label,confidence,text,author,url${part && ",sample"}`, ...rows, ""];
  save(new Blob([lines.join("\r\n")], { type: "text/csv" }), file);
}

/** For each of a label's themes in turn, a tweet drawn at random that is short enough to quote. */
export function typical(query, found, count) {
  const own = selected(query).filter((tweet) => tweet.text.length <= 300);
  const isDoubtful = (tweet) => Number((listedIn(query.topic, tweet).confidence ?? 1) < SURE);
  own.sort((one, other) => isDoubtful(one) - isDoubtful(other) || one.draw - other.draw);
  const tests = [
    ...found.map((theme) => queryTest(theme.query, report.languages)),
    ...Array(count).fill(Boolean),
  ];
  const chosen = new Map();
  for (const test of tests) {
    const tweet = chosen.size < count && own.find((each) => !chosen.has(each.text) && test(each));
    if (tweet) chosen.set(tweet.text, listedIn(query.topic, tweet));
  }
  return [...chosen.values()];
}

export const reportSource = {
  noTopics: () => h("p", "This report was made without a watch list."),
  whyPartial: ({ under }) =>
    under < DRAWS
      ? "The report holds an even sample of these."
      : "The others were deleted, or are no longer kept.",
  extent: async (query) => extent(query),
  count: async (query) => ({ count: selected(query).length, next: null }),
  themes: async (query) => themes(query),
  authors: async (query) => authors(query),
  rising: async () => report.rising,
  async tweets(query) {
    const [found, first] = [selected(query), Number(query.before)];
    const tweets = found.slice(first, first + PAGE).map((tweet) => listedIn(query.topic, tweet));
    return { tweets, next: first + PAGE < found.length ? first + PAGE : null, reached: tweets.at(-1)?.time };
  },
  exportCsv,
};
