// The report: every view on one page, answered from the data inside the file.
import { byId, currentRoute, fill, h, link, pageHead } from "page/dom.js";
import { clock, DAY, fullDate, number, plural, sum, topicName } from "page/format.js";
import { overviewView } from "page/overview.js";
import { linkedFilter, topicView } from "page/topic.js";

const OPEN_TOPICS = 12; // the busiest; the others are drawn when they are asked for
const PAGE = 30;
const report = JSON.parse(byId("data").textContent);
const period = report.overview;
if (period.step >= DAY) clock.zone = "UTC"; // its days were cut at midnight UTC

/** A tweet as a topic's list has it. The confidence is the tone's, so another label has none. */
function listedIn(topic, tweet) {
  const label = topic === "all" ? tweet.label : tweet.toward[topic];
  const confidence = label === tweet.label ? tweet.confidence : null;
  return { ...tweet, label, confidence, words: tweet.words?.[topic] };
}

function matching({ topic, start, end, label, theme, search, author }) {
  const whole = start === period.edges[0] && end === period.edges.at(-1);
  const wanted = search.toLowerCase().split(/\s+/);
  const own = report.tweets.filter((tweet) => topic === "all" || Object.hasOwn(tweet.toward, topic));
  return own
    .map((tweet) => listedIn(topic, tweet))
    .filter(
      (tweet) =>
        (whole || (tweet.time >= start && tweet.time < end)) &&
        (!label || tweet.label === label) &&
        (!theme || tweet.themes.includes(theme)) &&
        (!author || tweet.author === author) &&
        wanted.every((word) => tweet.text.toLowerCase().includes(word)),
    );
}

const reportSource = {
  topicLink: (name, more) => link("topic", { name, ...more }),
  noTopics: () =>
    h(
      "p",
      "Name your brands in a watch list, and give it to the report with ",
      h("code", "--watch FILE"),
      ".",
    ),
  kept: () =>
    report.tweets.length < sum(period.topics[0].counts)
      ? `The report holds a sample of ${plural(report.tweets.length, "tweet")}. Its figures count them all.`
      : "",
  themes: async (name) => report.themes[name],
  authors: async (name) => report.authors[name],
  async tweets(query) {
    const [found, first] = [matching(query), Number(query.before)];
    const tweets = found.slice(first, first + PAGE);
    return { tweets, next: first + PAGE < found.length ? first + PAGE : null, reached: tweets.at(-1)?.time };
  },
  exportCsv(query) {
    const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
    const row = (tweet) =>
      [
        tweet.cells?.[0] ?? tweet.id,
        tweet.time ? new Date(tweet.time * 1000).toISOString() : "",
        tweet.label ?? "",
        String(tweet.confidence ?? ""),
        tweet.cells?.[1] ?? tweet.text,
        tweet.cells?.[2] ?? tweet.author ?? "",
        tweet.url ?? "",
      ]
        .map(quoted)
        .join(",");
    const lines = ["\ufeffid,time,label,confidence,text,author,url", ...matching(query).map(row), ""];
    h("a", {
      href: URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" })),
      download: "tweets.csv",
    }).click();
  },
};

const sections = new Map();
function section(name) {
  if (!sections.has(name)) {
    const view = topicView(reportSource, name);
    const element = h(
      "section.chapter",
      { tabindex: -1 },
      h("header.page-head", h("h1", h("bdi", topicName(name)))),
      view.element,
    );
    byId("main").append(element);
    view.update(period);
    sections.set(name, { ...view, element });
  }
  return sections.get(name);
}

function follow() {
  const { path, values } = currentRoute();
  if (path !== "topic" || !period.topics.some((topic) => topic.name === values.name)) return scrollTo(0, 0);
  const { element, choose } = section(values.name);
  element.focus({ preventScroll: true });
  element.scrollIntoView();
  if (values.alert || values.from) choose({ theme: null, author: "", label: "", ...linkedFilter(values) });
}

const [everything, ...named] = period.topics;
const busiest = named.toSorted((one, other) => sum(other.counts) - sum(one.counts));
const front = overviewView(reportSource);
const dates = period.step > 0 && `${fullDate(period.edges[0])} to ${fullDate(period.edges.at(-1) - 1)}`;
const facts = [dates, period.step > 0 && `times in ${clock.zone}`, `model ${report.model}`];
fill(
  byId("main"),
  pageHead(report.title, facts.filter(Boolean).join(" · ")),
  report.notes.map((note) => h("p.banner", note)),
  front.element,
);
front.update(period);
for (const topic of [...busiest.slice(0, OPEN_TOPICS).filter((topic) => sum(topic.counts)), everything])
  section(topic.name);
fill(
  byId("nav"),
  h("a", { href: link("") }, "Overview"),
  h("h2", "Topics"),
  h(
    ".names",
    [...busiest, everything].map((topic) =>
      h(
        "a",
        { href: reportSource.topicLink(topic.name) },
        h("bdi", topicName(topic.name)),
        h("span.note", number(sum(topic.counts))),
      ),
    ),
  ),
);
fill(byId("status"), h("button", { onclick: () => print() }, "Print or save as PDF"));
addEventListener("hashchange", follow);
// A link to where the address already points changes nothing, and must still lead there.
addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.closest("a")?.href === location.href) follow();
});
follow();
