// One topic: its charts and themes, beside the tweets behind whichever part was last clicked.
import { alertList, alertsIn, alertTip, kindOf } from "page/alerts.js";
import { authorsCard } from "page/authors.js";
import { timeline } from "page/charts.js";
import { card, fill, h, toast, turns } from "page/dom.js";
import { headlines, LABEL_LEGEND, legend, swatch, tipRow } from "page/figures.js";
import { capital, duration, LABELS, measure, number, plural, signed, stretch, sum } from "page/format.js";
import { mentionsPanel } from "page/mentions.js";
import {
  countAxis,
  LABEL_COLOURS,
  labelBars,
  NET_AXIS,
  netBand,
  netLine,
  TOPIC_COLOURS,
} from "page/traces.js";

const THEMES_KEPT_MS = 20000;

/**
 * The filter that a link asks for: an alert's window, or a step of the overview.
 * @param {Record<string, string>} values
 */
export function linkedFilter({ alert, start, end, from, to }) {
  if (alert) return { span: [Number(start), Number(end)], label: kindOf(alert).label ?? "" };
  return from ? { span: [Number(from), Number(to)] } : {};
}

function themeList(label, found, filter, choose) {
  const themes = found[label];
  const most = Math.max(...themes.map((theme) => theme.tweets));
  const colour = LABEL_COLOURS[LABELS.indexOf(label)];
  const item = (theme) => {
    const pressed = filter.theme?.phrase === theme.phrase && filter.label === label;
    const onclick = () => choose(pressed ? { theme: null } : { theme, label, author: "" });
    return h(
      "li",
      h(
        "button.theme",
        {
          onclick,
          "aria-pressed": pressed,
          "data-key": `${label}/${theme.phrase}`,
          "--share": theme.tweets / most,
          "--colour": colour,
        },
        h("bdi", theme.phrase),
        h("span.note", found.estimated && "≈ ", number(theme.tweets)),
      ),
    );
  };
  return h(
    `.themes.${label}`,
    h("h3", swatch(colour), `In ${label} tweets`),
    themes.length ? h("ol", themes.map(item)) : h("p.note", "No subject stands out."),
  );
}

export function topicView(source, name) {
  /** @type {{span: [number, number] | null, label: string, theme: object | null, search: string, author: string}} */
  const filter = { span: null, label: "", theme: null, search: "", author: "" };
  let period,
    topic,
    found,
    talking,
    themesAsked = 0;
  const themeTurn = turns();
  const pick = (step) => {
    const span = period.edges.slice(step, step + 2);
    choose({ span: filter.span?.[0] === span[0] ? null : span, theme: null });
  };
  const volume = timeline("Tweets over time", 220, { pick, zoom: source.zoom });
  const mood = timeline("Net sentiment over time", 170, { pick, zoom: source.zoom });
  const mentions = mentionsPanel(source, name, filter, choose);
  const authors = authorsCard(filter, choose);
  const [figures, themes, alerts, key] = [h(".headlines"), h(".pair"), h(".scrolls"), h("")];
  const [steps, themeNote] = [h("span.note"), h("span.note")];
  const timed = [
    card(["Volume ", steps], h("span.note.hint", "Click a bar for its tweets"), volume.element, key),
    card("Net sentiment", "Shaded: margin of error. Dotted: few tweets.", mood.element),
    card("Alerts", "", alerts),
  ];
  const main = h(".stack", timed[0], card("Themes", themeNote, themes), timed[1], authors.element, timed[2]);
  const element = h(".stack", figures, h(".columns.with-mentions", main, mentions.element));
  const range = () => filter.span ?? [period.edges[0], period.edges.at(-1)];

  function drawCharts() {
    const own = period.alerts.filter((alert) => alert.topic === name);
    const describe = (step) => {
      const of = measure(topic.series[step]);
      return [
        LABELS.map((label, index) =>
          tipRow(LABEL_COLOURS[index], capital(label), number(topic.series[step][index])),
        ),
        of.labelled > 0 && tipRow(null, "Net sentiment", `${signed(of.net)} ±${number(of.netMargin)}`),
        alertsIn(own, period.edges, step).slice(0, 4).map(alertTip),
      ];
    };
    const shared = { period, describe, changed: topic.changed, selected: filter.span };
    volume.draw({
      ...shared,
      alerts: own,
      traces: labelBars(period, topic.series),
      axis: countAxis(Math.max(...topic.series.map(sum))),
    });
    mood.draw({
      ...shared,
      traces: [netBand(period, topic.series), ...netLine(period, topic.series, TOPIC_COLOURS[0])],
      axis: NET_AXIS,
    });
    fill(steps, `per ${duration(period.step)}`);
    fill(
      key,
      legend([
        ...LABEL_LEGEND(),
        ...(topic.counts[3] ? [[swatch(LABEL_COLOURS[3]), "Not labelled"]] : []),
        ...(own.length ? [["▼ ", "Alert"]] : []),
        ...(topic.changed.length ? [["┆ ", "Query edited"]] : []),
      ]),
    );
    fill(alerts, alertList(own, false, [topic]));
  }

  function drawThemesAndAuthors() {
    if (!found) return;
    authors.draw(talking);
    fill(
      themes,
      ["negative", "positive"].map((label) => themeList(label, found, filter, choose)),
    );
    const sample = found.estimated && `from a sample of ${plural(found.read, "tweet")}`;
    fill(
      themeNote,
      [filter.span && source.live && stretch(...filter.span), sample].filter(Boolean).join(", "),
    );
  }

  async function loadThemesAndAuthors() {
    const current = themeTurn();
    themesAsked = Date.now();
    const asked = [source.themes(name, ...range()), source.authors(name, ...range())];
    const answers = await Promise.all(asked).catch((error) => toast(error.message));
    if (answers && current()) [found, talking] = answers;
    drawThemesAndAuthors();
  }

  function choose(change) {
    Object.assign(filter, change);
    if (!period) return;
    if (period.step) drawCharts();
    if ("span" in change) loadThemesAndAuthors();
    else drawThemesAndAuthors();
    mentions.load(range, true);
  }

  function update(latest) {
    period = latest;
    topic = period.topics.find((other) => other.name === name);
    fill(
      figures,
      headlines(topic, "Tweets", (label) => choose({ label, theme: null })),
    );
    for (const part of timed) part.hidden = !period.step;
    if (period.step) drawCharts();
    if (Date.now() - themesAsked > THEMES_KEPT_MS || !found?.negative.length) loadThemesAndAuthors();
    mentions.refresh(range, sum(topic.counts));
  }
  return { element, update, choose };
}
