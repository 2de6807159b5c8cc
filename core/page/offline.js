// The report. Its front, which is what prints, has the findings and a chapter for each topic.
import { address, expandAlertLink, openTopic, pageLink, topicLink } from "page/address.js";
import { alertList } from "page/alerts.js";
import { overview, report, reportSource, typical } from "page/archive.js";
import { byId, card, fill, h, pageHead } from "page/dom.js";
import { caveat, headlines } from "page/figures.js";
import { overallFindings, topicFindings } from "page/findings.js";
import { capital, clock, fullDate, languageName, number, topicName, tweetsIn } from "page/format.js";
import { tweetItem } from "page/mentions.js";
import { overviewView } from "page/overview.js";
import { languagePicker } from "page/range.js";
import { risingCard } from "page/rising.js";
import { themesCard, topicCharts, topicView } from "page/topic.js";

const CHAPTERS = 12; // for the busiest topics
const TYPICAL = 3; // tweets of each label
const { timeline, whole } = report;
const hasTopics = report.topics.length > 1;
const [comparison, languages] = [(hasTopics ? overviewView : risingCard)(reportSource), languagePicker()];
const [head, findings, chapters, opened] = [h(""), h("ul.findings"), h(""), h(".opened")];
const front = h(
  ".front",
  head,
  report.notes.map((note) => h("p.banner", note)),
  h(".stack", card("Findings", "", findings, h("p.note.caveat")), comparison.element),
  chapters,
);
let period, drawn, view, viewed;

function facts(lang) {
  const dates = `${fullDate(timeline.start)} to ${fullDate(timeline.end - 1)} · times in ${clock.zone}`;
  return [timeline.step && dates, lang && `only tweets in ${languageName(lang)}`].filter(Boolean).join(" · ");
}

function chapter(topic, query, found) {
  const { name } = topic;
  const [charts, themes] = [topicCharts(reportSource, name, [150, 130]), themesCard(name)];
  const alerts = period.alerts.filter((alert) => alert.topic === name);
  const quotes = (label) => {
    const tweets = typical({ ...query, label }, found[label], TYPICAL).map((tweet) => tweetItem(tweet));
    return h("", h("h3", capital(label)), tweets.length ? h("ul.tweets", tweets) : h("p.note", "None."));
  };
  const element = h(
    "section.chapter",
    pageHead(
      topicName(name),
      facts(query.lang),
      h("a.button.tools", { href: topicLink(name) }, "Search and export its tweets"),
    ),
    h(
      ".stack",
      h("p.summary", topicFindings(topic, found, alerts)),
      h(".headlines", headlines(topic, "Tweets", name)),
      charts.cards,
      themes.element,
      card(
        "Typical tweets",
        "Drawn at random from the main themes",
        h(".pair", ["negative", "positive"].map(quotes)),
      ),
      alerts.length > 0 && card("Alerts", "", alertList(reportSource, alerts, false, [])),
    ),
  );
  chapters.append(element);
  charts.draw(period, topic, null);
  themes.draw(found, {});
}

async function drawFront(lang) {
  const [all, ...named] = period.topics;
  const busiest = named.toSorted((one, other) => tweetsIn(other.counts) - tweetsIn(one.counts));
  const told = busiest.filter((topic) => tweetsIn(topic.counts)).slice(0, CHAPTERS);
  const queryOf = (topic) => ({ topic: topic.name, start: whole.start, end: whole.end, lang });
  const themes = new Map();
  for (const topic of told.length ? told : [all])
    themes.set(topic.name, await reportSource.themes(queryOf(topic)));
  fill(head, pageHead(report.title, facts(lang)));
  fill(
    findings,
    overallFindings(period, themes).map((sentence) => h("li", sentence)),
  );
  fill(
    front.querySelector(".caveat"),
    `Every label is a model's (${report.model}), and some are wrong. ${caveat(period.topics.slice(period.topics.length > 1 ? 1 : 0))}`,
  );
  for (const plot of chapters.querySelectorAll(".plot")) Plotly.purge(plot);
  fill(chapters);
  for (const topic of told.length ? told : [all]) chapter(topic, queryOf(topic), themes.get(topic.name));
  return [...busiest, all];
}

function drawNav(topics, name) {
  const item = (href, isCurrent, ...children) =>
    h("a", { href, "aria-current": isCurrent ? "page" : null, "data-key": `nav/${href}` }, ...children);
  const topicItem = (topic) =>
    item(
      topicLink(topic.name),
      topic.name === name,
      h("bdi", topicName(topic.name)),
      h("span.note", number(tweetsIn(topic.counts))),
    );
  fill(
    byId("nav"),
    item(pageLink(""), !name, "Overview"),
    h("h2", "Topics"),
    h(".names", topics.map(topicItem)),
  );
}

async function follow() {
  expandAlertLink(false);
  const { step } = address();
  const lang = languages.show(report.languages);
  if (drawn?.key !== `${step} ${lang}`) {
    period = overview({ step, lang });
    drawn = { key: `${step} ${lang}`, topics: drawFront(lang) };
  }
  const topics = await drawn.topics;
  const name = topics.find((topic) => topic.name === openTopic())?.name;
  front.classList.toggle("behind", Boolean(name));
  if (name !== viewed) {
    [viewed, view] = [name, name && topicView(reportSource, name)];
    fill(opened, view && [pageHead(topicName(name), ""), view.element]);
    scrollTo(0, 0);
    byId("main").focus({ preventScroll: true });
  }
  if (view) fill(opened.querySelector(".note"), facts(lang));
  (view ? opened : head).querySelector(".page-head")?.append(languages.element);
  drawNav(topics, name);
  comparison.update(period);
  view?.update({ ...period, lang });
}

fill(byId("main"), front, opened);
fill(byId("status"), h("button", { onclick: () => print() }, "Print or save as PDF"));
addEventListener("hashchange", follow);
await follow();
