// The address is the view. Every choice is written there, and the views draw what it says.
import { currentRoute, link } from "page/dom.js";
import { seconds } from "page/format.js";

// These go with the reader from page to page. `around` marks a period that an alert chose, which does not.
const SHARED = ["last", "start", "end", "step", "lang", "around"];
const ALERT_CONTEXT = [45, 15]; // windows before an alert and after it

/** On a topic there are also `from` and `to` for the chosen bar, `label`, `theme`, `phrase`, `author` and `search`. */
export const address = () => currentRoute().values;

const linkWith = (path, values) =>
  link(path, Object.fromEntries(Object.entries(values).filter(([, value]) => value || value === 0)));

function shared() {
  const values = address();
  const kept = values.around ? ["last", "lang"] : SHARED;
  return Object.fromEntries(kept.map((key) => [key, values[key]]));
}

export const pageLink = (path) => linkWith(path, shared());
export const topicLink = (name, filter = {}) => linkWith("topic", { name, ...shared(), ...filter });

/** It has no language, because the alert counted them all. Only a live page can choose its period. */
function windowLink(name, kind, from, to, live) {
  const [before, after] = ALERT_CONTEXT.map((windows) => windows * (to - from));
  const period = live && { start: Math.max(0, from - before), end: to + after, around: "alert", step: "" };
  return topicLink(name, { ...period, lang: "", from, to, label: kind === "more_negative" && "negative" });
}

export const alertLink = (alert, live) =>
  windowLink(alert.topic, alert.kind, seconds(alert.start), seconds(alert.end), live);

/** A notification's link names only its alert's window. */
export function expandAlertLink(live) {
  const { alert, name, start, end } = address();
  if (alert) history.replaceState(null, "", windowLink(name, alert, Number(start), Number(end), live));
}

/** Change part of the view. With `replace`, Back passes over the view that is left. */
export function change(values, replace = false) {
  const to = linkWith(currentRoute().path, { ...address(), ...values });
  if (replace) location.replace(to);
  else location.hash = to;
}

/** Change a topic's filter, or open the topic with it. */
export function choose(name, filter) {
  if (openTopic() === name) change(filter);
  else location.hash = topicLink(name, filter);
}

export const openTopic = () => (currentRoute().path === "topic" ? address().name : undefined);

export function chosenSpan() {
  const [from, to] = [Number(address().from), Number(address().to)];
  return from >= 0 && from < to && to < 2 ** 32 ? [Math.floor(from), Math.ceil(to)] : null;
}

export const NO_THEME = { theme: "", phrase: "" };
