// Every topic at a glance.
import { alertList, alertsIn, alertTip } from "page/alerts.js";
import { timeline } from "page/charts.js";
import { card, empty, fill, h, segments } from "page/dom.js";
import {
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
import { duration, measure, number, percent, signed, sum, topicName } from "page/format.js";
import { countAxis, NET_AXIS, netLine, TOPIC_COLOURS, volumeLine } from "page/traces.js";

const LISTED_ALERTS = 50;

function topicTable(watched, colours, source) {
  const together = (period) =>
    watched.every((topic) => topic[period]) && sum(watched.map((topic) => sum(topic[period])));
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
          { href: source.topicLink(topic.name), "data-key": `topic/${topic.name}` },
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
      cell("Net sentiment", h("span.figure", netValue(of)), netChange(topic)),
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

export function overviewView(source) {
  let period,
    drawn,
    mode = "volume";
  const valueAt = (topic, step) =>
    mode === "volume" ? sum(topic.series[step]) : measure(topic.series[step]).net;
  const chart = timeline("Topics over time", 260, {
    zoom: source.zoom,
    pick(step, value) {
      const away = (topic) => Math.abs(Math.min(value, 1e12) - valueAt(topic, step));
      const [nearest] = drawn.toSorted((one, other) => away(one) - away(other));
      location.hash = source.topicLink(nearest.name, {
        from: period.edges[step],
        to: period.edges[step + 1],
      });
    },
  });
  const [figures, modes, key, topics, alerts] = [h(".headlines"), h(".tools"), h(""), h(""), h(".scrolls")];
  const steps = h("span.note");
  const overTime = card(["Over time ", steps], modes, chart.element, key);
  const alertCard = card("Alerts", "", alerts);
  const element = h(
    ".stack",
    figures,
    h(".columns.with-alerts", overTime, alertCard),
    card("Topics", legend(LABEL_LEGEND()), topics),
  );

  function draw(colours) {
    const line = mode === "volume" ? volumeLine : netLine;
    const said = (topic, step) =>
      valueAt(topic, step) === null ? "–" : (mode === "volume" ? number : signed)(valueAt(topic, step));
    chart.draw({
      period,
      alerts: period.alerts,
      traces: drawn.toReversed().flatMap((topic) => line(period, topic.series, colours.get(topic.name))),
      axis:
        mode === "volume"
          ? countAxis(Math.max(...drawn.flatMap((topic) => topic.series.map(sum))))
          : NET_AXIS,
      describe: (step) => [
        drawn.map((topic) => tipRow(colours.get(topic.name), topicName(topic.name), said(topic, step))),
        alertsIn(period.alerts, period.edges, step).slice(0, 4).map(alertTip),
      ],
    });
    fill(steps, `per ${duration(period.step)}`);
    fill(
      key,
      legend([
        ...drawn.map((topic) => [swatch(colours.get(topic.name)), topicName(topic.name)]),
        ["▼ ", "Alert"],
      ]),
    );
    fill(
      modes,
      segments(
        "Measure",
        [
          ["volume", "Tweets"],
          ["net", "Net sentiment"],
        ],
        mode,
        (chosen) => {
          mode = chosen;
          draw(colours);
        },
      ),
    );
  }

  function update(latest) {
    period = latest;
    const [all, ...listed] = period.topics;
    const watched = listed.toSorted((one, other) => sum(other.counts) - sum(one.counts));
    // In the watch list's order, so that a topic keeps its colour when it overtakes another.
    drawn = listed.length ? listed.filter((topic) => watched.indexOf(topic) < TOPIC_COLOURS.length) : [all];
    const colours = new Map(drawn.map((topic, index) => [topic.name, TOPIC_COLOURS[index]]));
    fill(figures, headlines(all, "All tweets"));
    fill(
      topics,
      watched.length ? topicTable(watched, colours, source) : empty("No topics yet", source.noTopics()),
    );
    fill(alerts, alertList(period.alerts.slice(0, LISTED_ALERTS), true, period.topics));
    fill(
      alertCard.querySelector(".note"),
      period.alerts.length > LISTED_ALERTS ? `the latest ${LISTED_ALERTS}` : "",
    );
    overTime.parentElement.hidden = !period.step;
    if (period.step) draw(colours);
  }
  return { element, update };
}
