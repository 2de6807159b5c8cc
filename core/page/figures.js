// The headline figures, and the small pieces that tables share with them.
import { choose, NO_THEME } from "page/address.js";
import { h } from "page/dom.js";
import { capital, LABELS, measure, number, percent, plural, signed, sum } from "page/format.js";
import { LABEL_COLOURS } from "page/traces.js";

export const swatch = (colour) => h("i.swatch", { "--colour": colour });
export const legend = (pairs) =>
  h(
    ".legend",
    pairs.map(([mark, name]) => h("span", mark, h("bdi", name))),
  );
export const LABEL_LEGEND = () =>
  LABELS.map((label, index) => [swatch(LABEL_COLOURS[index]), capital(label)]);
export const tipRow = (colour, name, value) =>
  h(".row", colour && swatch(colour), h("bdi", name), h("b", value));

/** A difference that chance would explain gets no arrow. */
function change(difference, margin, unit) {
  if (Math.abs(difference) <= margin || !Math.round(difference))
    return h("span.change.flat", { title: "No clear change from the period before" }, "steady");
  const way = difference > 0 ? "▲ " : "▼ ";
  return h(
    "span.change",
    { title: "Against the period before" },
    way,
    number(Math.abs(difference)),
    Math.round(Math.abs(difference)) === 1 ? unit.replace("pts", "pt") : unit,
  );
}

export function volumeChange({ counts, before }) {
  if (!before) return null;
  const [now, then] = [measure(counts).tweets, measure(before).tweets];
  if (!then) return now ? h("span.change", "▲ from 0") : null;
  return change((100 * (now - then)) / then, (196 * Math.sqrt(now + then)) / then, "%");
}

function pointsChange({ counts, before }, value, margin) {
  const [now, then] = [measure(counts), before && measure(before)];
  if (!now.labelled || !then?.labelled) return null;
  return change(value(now) - value(then), Math.hypot(margin(now), margin(then)), " pts");
}

export const netChange = (topic) =>
  pointsChange(
    topic,
    (of) => of.net,
    (of) => of.netMargin,
  );
export const shareChange = (topic, label) =>
  pointsChange(
    topic,
    (of) => 100 * of.shares[label],
    (of) => 100 * of.shareMargins[label],
  );

/** A value that is pale when it rests on few tweets, with its margin when that is worth knowing. */
function valued(of, text, margin = 0) {
  if (!of.labelled) return h("span.unsure", "–");
  const title = `From ${number(of.labelled)} labelled tweets`;
  return h(
    of.few ? "span.unsure" : "span",
    { title },
    text,
    margin >= 4.5 && h("small", ` ±${number(margin)}`),
  );
}

export const netValue = (of) => valued(of, signed(of.net));

/** What people would make of the same tweets. Its range allows for the model's mistakes. */
export function estimated({ estimate }) {
  if (!estimate) return null;
  const [net, low, high] = ["net_sentiment", "low", "high"].map((key) => signed(100 * estimate[key]));
  const range = low === high ? "" : ` (${low} to ${high})`;
  const said = estimate.labels ? `Checked: ${net}${range}` : `Unchecked: ${low} to ${high}`;
  return h("span.note.estimate", { title: checking(estimate) }, said);
}

const checking = ({ labels, halved_by: more }) =>
  (labels
    ? `The estimate rests on ${plural(labels, "label")} by people.`
    : "Nobody has checked this level.") +
  (more
    ? ` Labels on ${number(more)}${labels ? " more" : ""} of its tweets, at random, would halve the range.`
    : "");
export const shareValue = (of, label) => valued(of, percent(of.shares[label]), 100 * of.shareMargins[label]);

export function shareBar(of) {
  const said = LABELS.map((label, index) => `${percent(of.shares[index])} ${label}`).join(", ");
  const part = (share, index) => share > 0 && h("i", { "--share": share, "--colour": LABEL_COLOURS[index] });
  return h(
    of.few ? ".shares.unsure" : ".shares",
    { role: "img", "aria-label": said, title: said },
    of.shares.map(part),
  );
}

function headline(name, value, difference, note, onclick, below) {
  const settings = onclick ? { onclick, "data-key": `headline/${name}`, title: "List these tweets" } : {};
  const foot = h("span.foot", difference && [difference, h("span", "vs before")], !difference && note);
  return h(
    onclick ? "button.headline" : ".headline",
    settings,
    h("span.name", name),
    h("span.value", value),
    foot,
    below,
  );
}

/** What the figures of these topics do not allow for. */
export function caveat(topics) {
  const estimates = topics.map((topic) => topic.estimate).filter(Boolean);
  const more = sum(estimates.map((estimate) => estimate.halved_by ?? 0));
  const level = estimates.some((estimate) => estimate.labels)
    ? "A checked figure is corrected by people's labels on random tweets."
    : "Its level is unchecked: the model's mistakes can move it far, so a change is more reliable than a level.";
  const ranges = estimates.length > 1 ? "these ranges" : "the range";
  return [
    "Net sentiment is the share of positive tweets minus that of negative ones, as the model labels them.",
    level,
    estimates.length > 0 && "A range holds the figure that people would give, 19 times in 20.",
    more > 0 && `Labelling about ${plural(more, "more random tweet")} would halve ${ranges}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** With a `name` they are buttons, which list all of that topic's tweets that they count. */
export function headlines(topic, title, name) {
  const wholly = { ...NO_THEME, author: "", search: "", from: "", to: "" };
  const lister = (label) => name && (() => choose(name, { ...wholly, label }));
  const of = measure(topic.counts);
  const skipped = topic.counts[3] ? `${number(topic.counts[3])} blank or in other languages` : "";
  const few = of.few && of.labelled > 0 && "Too few tweets to be sure";
  const share = (label) =>
    headline(
      capital(LABELS[label]),
      shareValue(of, label),
      shareChange(topic, label),
      few || `${number(topic.counts[label])} of ${number(of.labelled)}`,
      lister(LABELS[label]),
    );
  return [
    headline(title, number(of.tweets), volumeChange(topic), skipped, lister("")),
    headline(
      "Net sentiment",
      netValue(of),
      netChange(topic),
      few || (!topic.estimate && "Positive minus negative"),
      null,
      estimated(topic),
    ),
    share(0),
    share(2),
    topic.counts[4] > 0 &&
      h(
        "p.flood.note",
        h(
          "button.chip",
          { onclick: () => choose(topic.name, { ...wholly, label: "flood" }), "data-key": "flood" },
          `${number(topic.counts[4])} more in a flood`,
        ),
        " Many tweets from one account, or copies of one text. They are left out of these figures.",
      ),
  ];
}

/** `voices` has the counts of all topics together, now and before. */
export function voiceChange(topic, voices) {
  if (!voices.before || !voices.counts) return null;
  const voice = (period) => {
    const share = measure(topic[period]).tweets / voices[period];
    return [100 * share, 196 * Math.sqrt((share * (1 - share)) / voices[period])];
  };
  const [[now, nowMargin], [then, thenMargin]] = [voice("counts"), voice("before")];
  return change(now - then, Math.hypot(nowMargin, thenMargin), " pts");
}
