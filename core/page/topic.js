// One topic: its charts and themes, beside the tweets behind whichever part was last clicked.
import { address, choose, chosenSpan, NO_THEME } from "page/address.js";
import { alertList, alertMarks, alertsIn, alertTip } from "page/alerts.js";
import { authorsCard } from "page/authors.js";
import { cut } from "page/calendar.js";
import { timeline } from "page/charts.js";
import { card, fill, h, turns } from "page/dom.js";
import { caveat, headlines, LABEL_LEGEND, legend, swatch, tipRow } from "page/figures.js";
import {
  capital,
  LABELS,
  measure,
  moment,
  number,
  plural,
  signed,
  stretch,
  sum,
  tweetsIn,
} from "page/format.js";
import { mentionsPanel } from "page/mentions.js";
import { stepPicker } from "page/range.js";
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

/** A step's start and end. The newest step of a live period goes on past the present. */
export function spanOf(period, step) {
  const [from, to] = period.edges.slice(step);
  const isOpen = period.isFollowing && step === period.edges.length - 2;
  return { from, to: isOpen ? cut(from, from + 2 * period.step, period.step)[1] : to };
}

export function themesCard(name) {
  const [lists, note] = [h(".pair"), h("span.note")];

  function list(label, found, filter) {
    const most = Math.max(...found[label].map((theme) => theme.tweets));
    const colour = LABEL_COLOURS[LABELS.indexOf(label)];
    const item = ({ phrase, query, tweets }) => {
      const pressed = filter.theme === query && filter.label === label;
      const button = h(
        "button.theme",
        {
          onclick: () => choose(name, pressed ? NO_THEME : { theme: query, phrase, label, author: "" }),
          "aria-pressed": pressed,
          "data-key": `${label}/${phrase}`,
          "--share": tweets / most,
          "--colour": colour,
        },
        h("bdi", phrase),
        h("span.note", found.estimated && "≈ ", number(tweets)),
      );
      return h("li", button);
    };
    return h(
      `.themes.${label}`,
      h("h3", swatch(colour), `In ${label} tweets`),
      found[label].length ? h("ol", found[label].map(item)) : h("p.note", "No subject stands out."),
    );
  }

  /** `scope` says in words which tweets they are of. */
  function draw(found, filter, scope = []) {
    fill(
      lists,
      ["negative", "positive"].map((label) => list(label, found, filter)),
    );
    const said = [
      found.recounted && "the whole report's, counted again",
      ...scope,
      found.kept < found.total && `counted in ${number(found.kept)} of ${plural(found.total, "tweet")}`,
      found.estimated && `scaled up from ${plural(found.read, "tweet")}`,
    ];
    fill(note, said.filter(Boolean).join(" · "));
  }
  return { element: card("Themes", note, lists), draw };
}

export function topicCharts(source, name, heights) {
  let period, selected;
  function pick(step) {
    const span = spanOf(period, step);
    choose(name, selected?.[0] === span.from && selected[1] === span.to ? { from: "", to: "" } : span);
  }
  const volume = timeline("Tweets over time", heights[0], { pick, zoom: source.zoom });
  const mood = timeline("Net sentiment over time", heights[1], { pick, zoom: source.zoom });
  const [steps, key] = [stepPicker(), h("")];
  const cards = [
    card(["Volume ", steps.element], h("span.note.hint", "Click a bar for its tweets"), volume.element, key),
    card("Net sentiment", "Shaded: sampling error. Dotted: few tweets.", mood.element),
  ];

  function draw(latest, topic, span) {
    [period, selected] = [latest, span];
    for (const part of cards) part.hidden = !period.step;
    if (!period.step) return;
    const own = period.alerts.filter((alert) => alert.topic === name);
    const describe = (step) => {
      const [counts, of] = [topic.series[step], measure(topic.series[step])];
      return [
        LABELS.map((label, index) => tipRow(LABEL_COLOURS[index], capital(label), number(counts[index]))),
        counts[3] > 0 && tipRow(LABEL_COLOURS[3], "Not labelled", number(counts[3])),
        counts[4] > 0 && tipRow(null, "In a flood", number(counts[4])),
        of.labelled > 0 && tipRow(null, "Net sentiment", `${signed(of.net)} ±${number(of.netMargin)}`),
        alertsIn(own, period.edges, step).slice(0, 4).map(alertTip),
      ];
    };
    const shared = { period, describe, changed: topic.changed, selected };
    volume.draw({
      ...shared,
      marks: alertMarks(source, own),
      traces: labelBars(period, topic.series),
      axis: countAxis(Math.max(...topic.series.map(tweetsIn))),
    });
    mood.draw({
      ...shared,
      traces: [netBand(period, topic.series), ...netLine(period, topic.series, TOPIC_COLOURS[0])],
      axis: NET_AXIS,
    });
    steps.show(period);
    fill(
      key,
      legend([
        ...LABEL_LEGEND(),
        ...(topic.counts[3] ? [[swatch(LABEL_COLOURS[3]), "Not labelled"]] : []),
        ...(own.length ? [["▼ ", "Alert"]] : []),
        ...(topic.changed.length ? [["┆ ", "Query edited"]] : []),
      ]),
    );
  }
  return { cards, draw };
}

/**
 * The figures move on with a live stream, and the themes and the list each stay at the moment that they were
 * asked for. A theme's or an author's list is asked for at that number's own moment, so the two agree.
 */
export function topicView(source, name) {
  const [charts, themes, authors] = [
    topicCharts(source, name, [230, 180]),
    themesCard(name),
    authorsCard(name),
  ];
  const mentions = mentionsPanel(source, name, () => show(true));
  const [figures, since, alerts] = [h(".headlines"), h("p.note"), h(".scrolls")];
  const alertCard = card("Alerts", "", alerts);
  const main = h(".stack", charts.cards[0], themes.element, charts.cards[1], authors.element, alertCard);
  const element = h(".stack", figures, since, h(".columns.with-mentions", main, mentions.element));
  const subjectsTurn = turns();
  let period, topic, subjects, listed;

  function drawSubjects() {
    const [filter, span] = [address(), chosenSpan()];
    if (!subjects.found) return;
    themes.draw(subjects.found[0], filter, [
      span && stretch(span[0], span[1]),
      filter.search && "in your search",
    ]);
    authors.draw(subjects.found[1], filter);
  }

  /** A mistake in the search is shown once, by the list. */
  async function loadSubjects(own) {
    const current = subjectsTurn();
    const none = [{ negative: [], positive: [] }, { authors: [] }];
    themes.element.ariaBusy = "true";
    own.found = await Promise.all([source.themes(own.query), source.authors(own.query)]).catch(() => none);
    if (!current()) return;
    themes.element.ariaBusy = null;
    drawSubjects();
  }

  function show(afresh) {
    const { label: asked, theme = "", author = "", search = "", last, start, end, from, to } = address();
    const label = [...LABELS, "flood"].includes(asked) ? asked : "";
    const [first, after] = chosenSpan() ?? period.range ?? [period.edges[0], period.edges.at(-1)];
    const query = { topic: name, start: first, end: after, lang: period.lang, search, as_of: period.as_of };
    const overlaps = (_, step) => period.edges[step] < after && period.edges[step + 1] > first;
    const size = sum(topic.series.filter(overlaps).flat());

    const scope = JSON.stringify([last, start, end, from, to, period.lang, search]);
    const isHeld = Boolean(theme || author);
    const isOld =
      size !== subjects?.size &&
      (Date.now() - subjects?.time > THEMES_KEPT_MS || subjects?.found?.[0].negative.length === 0);
    if (afresh || scope !== subjects?.scope || (isOld && !isHeld)) {
      subjects = { scope, query, size, time: Date.now() };
      subjects.loading = loadSubjects(subjects);
    } else drawSubjects();

    const choice = JSON.stringify([scope, label, theme, author]);
    if (!afresh && choice === listed?.choice) return size !== listed.size && mentions.offerNewer();
    const { size: counted, query: pinned } = isHeld ? subjects : { size, query };
    const loading = mentions.load({ ...pinned, label, theme, author });
    // The cards above the list must have their height before it is scrolled to.
    if (!afresh && (from || label || isHeld)) Promise.all([loading, subjects.loading]).then(mentions.reveal);
    listed = { choice, size: counted };
  }

  function update(latest) {
    period = latest;
    topic = period.topics.find((other) => other.name === name);
    fill(figures, headlines(topic, "Tweets", name), topic.estimate && h("p.note", caveat([topic])));
    fill(
      since,
      topic.since > period.edges[0] &&
        `Counted since ${moment(topic.since)}, as far back as Kafka's tweets went.`,
    );
    since.hidden = !since.textContent;
    charts.draw(period, topic, chosenSpan());
    alertCard.hidden = !period.step;
    const own = period.alerts.filter((alert) => alert.topic === name);
    fill(alerts, alertList(source, own, false, [topic], period.waiting));
    show(false);
  }
  return { element, update };
}
