// Every topic at a glance.
import { address, change, topicLink } from "page/address.js";
import { alertList, alertMarks, alertsIn, alertTip } from "page/alerts.js";
import { timeline } from "page/charts.js";
import { card, empty, fill, h, segments } from "page/dom.js";
import {
  caveat,
  estimated,
  headlines,
  LABEL_LEGEND,
  legend,
  netChange,
  netValue,
  shareBar,
  shareValue,
  swatch,
  tipRow,
  voiceChange,
  volumeChange,
} from "page/figures.js";
import { measure, number, percent, sum, topicName, tweetsIn } from "page/format.js";
import { stepPicker } from "page/range.js";
import { risingCard } from "page/rising.js";
import { spanOf } from "page/topic.js";
import { countAxis, NET_AXIS, netBand, netLine, TOPIC_COLOURS, volumeLine } from "page/traces.js";

const LISTED_ALERTS = 50;

function topicTable(watched, colours) {
  const together = (period) =>
    watched.every((topic) => topic[period]) && sum(watched.map((topic) => tweetsIn(topic[period])));
  const voices = { counts: together("counts"), before: together("before") };
  const row = (topic) => {
    const of = measure(topic.counts);
    const cell = (name, ...children) => h("td", { "data-name": name }, ...children);
    return h(
      "tr",
      h(
        "th",
        { scope: "row" },
        h(
          "a",
          { href: topicLink(topic.name), "data-key": `topic/${topic.name}` },
          swatch(colours.get(topic.name) ?? "transparent"),
          h("bdi", topic.name),
        ),
        topic.changed.length > 0 &&
          h("span.chip", { title: "Its query was changed, so earlier counts may differ" }, "edited"),
      ),
      cell("Tweets", h("span.figure", number(of.tweets)), volumeChange(topic)),
      cell(
        "Share of voice",
        h("span.figure", voices.counts ? percent(of.tweets / voices.counts) : "–"),
        voiceChange(topic, voices),
      ),
      cell("Net sentiment", h("span.figure", netValue(of)), netChange(topic), estimated(topic)),
      h("td.mix", h("", h("span", shareValue(of, 0)), shareBar(of), h("span", shareValue(of, 2)))),
    );
  };
  const heads = ["Topic", "Tweets", "Share of voice", "Net sentiment", "Negative to positive"];
  return h(
    "table.topics",
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => h("th", { scope: "col" }, head)),
      ),
    ),
    h("tbody", watched.map(row)),
  );
}

/** Lines of net sentiment cross all the time, so each topic has a chart of its own. */
function netCharts(source) {
  const [element, charts] = [h(".multiples"), new Map()];
  let period;
  function chartOf(name) {
    const pick = (step) => (location.hash = topicLink(name, spanOf(period, step)));
    if (!charts.has(name))
      charts.set(name, timeline(`Net sentiment of ${topicName(name)}`, 140, { pick, zoom: source.zoom }));
    return charts.get(name);
  }
  function draw(latest, topics, colours) {
    period = latest;
    const part = ({ name }) =>
      h(
        "",
        { "data-name": name },
        h("h3", swatch(colours.get(name)), h("bdi", topicName(name))),
        chartOf(name).element,
      );
    const shown = [...element.children].map((child) => child.getAttribute("data-name"));
    if (String(shown) !== String(topics.map((topic) => topic.name))) fill(element, topics.map(part));
    for (const { name, series } of topics)
      chartOf(name).draw({
        period,
        marks: alertMarks(
          source,
          period.alerts.filter((alert) => alert.topic === name),
        ),
        traces: [netBand(period, series), ...netLine(period, series, colours.get(name))],
        axis: { ...NET_AXIS, tickvals: [-100, 0, 100], ticktext: ["−100", "0", "+100"] },
        describe: (step) => tipRow(null, "Net sentiment", netValue(measure(series[step]))),
      });
  }
  return { element, draw };
}

export function overviewView(source) {
  let period, drawn;
  const volume = timeline("Topics over time", 270, {
    zoom: source.zoom,
    pick(step, value) {
      const away = (topic) => Math.abs(Math.min(value, 1e12) - tweetsIn(topic.series[step]));
      const [nearest] = drawn.toSorted((one, other) => away(one) - away(other));
      location.hash = topicLink(nearest.name, spanOf(period, step));
    },
  });
  const [figures, modes, key, topics, alerts] = [h(".headlines"), h(".tools"), h(""), h(""), h(".scrolls")];
  const [steps, moods] = [stepPicker(), netCharts(source)];
  const overTime = card(["Over time ", steps.element], modes, volume.element, moods.element, key);
  const alertCard = card("Alerts", "", alerts);
  const rising = risingCard(source);
  const element = h(
    ".stack",
    figures,
    h(".columns.with-alerts", overTime, alertCard),
    card("Topics", legend(LABEL_LEGEND()), topics),
    rising.element,
  );

  function drawCharts(colours) {
    const isNet = address().measure === "net";
    volume.element.classList.toggle("behind", isNet);
    moods.element.hidden = !isNet;
    if (isNet) moods.draw(period, drawn, colours);
    volume.draw({
      period,
      marks: alertMarks(source, period.alerts),
      traces: drawn
        .toReversed()
        .flatMap((topic) => volumeLine(period, topic.series, colours.get(topic.name))),
      axis: countAxis(Math.max(...drawn.flatMap((topic) => topic.series.map(tweetsIn)))),
      describe: (step) => [
        drawn.map(({ name, series }) =>
          tipRow(colours.get(name), topicName(name), number(tweetsIn(series[step]))),
        ),
        alertsIn(period.alerts, period.edges, step).slice(0, 4).map(alertTip),
      ],
    });
    steps.show(period);
    const lines = drawn.map((topic) => [swatch(colours.get(topic.name)), topicName(topic.name)]);
    fill(
      key,
      legend([...lines, ["▼ ", "Alert"]]),
      isNet && h("p.note.hint", "Shaded: sampling error. Dotted: few tweets."),
    );
    const measures = [
      ["", "Tweets"],
      ["net", "Net sentiment"],
    ];
    fill(
      modes,
      segments("Measure", measures, isNet ? "net" : "", (measure) => change({ measure })),
    );
  }

  function update(latest) {
    period = latest;
    rising.update(period);
    const [all, ...listed] = period.topics;
    const watched = listed.toSorted((one, other) => tweetsIn(other.counts) - tweetsIn(one.counts));
    // In the watch list's order, so that a topic keeps its colour when it overtakes another.
    drawn = listed.length ? listed.filter((topic) => watched.indexOf(topic) < TOPIC_COLOURS.length) : [all];
    const colours = new Map(drawn.map((topic, index) => [topic.name, TOPIC_COLOURS[index]]));
    fill(
      figures,
      headlines(all, "All tweets", "all"),
      source.live && all.estimate && h("p.note", caveat(listed.length ? listed : [all])),
    );
    fill(topics, watched.length ? topicTable(watched, colours) : empty("No topics yet", source.noTopics()));
    fill(
      alerts,
      alertList(source, period.alerts.slice(0, LISTED_ALERTS), true, period.topics, period.waiting),
    );
    const notes = [
      period.alerts.length > LISTED_ALERTS && `the latest ${LISTED_ALERTS}`,
      address().lang && "in all languages",
    ];
    fill(alertCard.querySelector(".note"), notes.filter(Boolean).join(", "));
    overTime.parentElement.hidden = !period.step;
    if (period.step) drawCharts(colours);
  }
  return { element, update };
}
