// Alerts, in words.
import { alertLink } from "page/address.js";
import { stepOf } from "page/charts.js";
import { empty, h } from "page/dom.js";
import { capital, moment, plural, seconds, topicName } from "page/format.js";

const KINDS = {
  burst: { name: "Burst of tweets" },
  more_negative: { name: "More negative" },
  less_negative: { name: "Less negative" },
  silent: { name: "Gone silent" },
};
export const kindOf = (kind) => KINDS[kind] ?? { name: capital(kind.replaceAll("_", " ")) };

// The record's own description starts with its kind, which the page shows as a heading.
const detail = (alert) => capital(alert.change.slice(alert.change.indexOf(": ") + 2));

function learningNote(topics) {
  const young = topics.filter((topic) => topic.learning);
  if (!young.length) return null;
  const names = young.slice(0, 3).map((topic) => topicName(topic.name));
  const which =
    young.length < topics.length ? ` for ${names.join(", ")}${young[3] ? " and others" : ""}` : "";
  return h(
    "p.note.learning",
    `Still learning what is usual${which}. In a topic's first week, only large changes raise an alert.`,
  );
}

/** For a chart, the oldest first. */
export const alertMarks = (source, alerts) =>
  alerts.toReversed().map((alert) => ({
    time: (seconds(alert.start) + seconds(alert.end)) / 2,
    href: alertLink(alert, source.live),
    title: `${topicName(alert.topic)}: ${kindOf(alert.kind).name}`,
  }));

export const alertsIn = (alerts, edges, step) =>
  alerts.filter((alert) => stepOf(edges, seconds(alert.start)) === step);
export const alertTip = (alert) =>
  h(".row.alerted", "▼ ", h("bdi", topicName(alert.topic)), h("b", kindOf(alert.kind).name));

/** `waiting` counts the tweets that no worker has read, in which anything may have happened. */
export function alertList(source, alerts, named, topics, waiting = 0) {
  const note = learningNote(topics);
  if (!alerts.length && waiting)
    return empty("Alerts are late", h("p", `No worker has read ${plural(waiting, "tweet")} yet.`));
  if (!alerts.length) return empty("No alerts", h("p", "Nothing unusual was found in this period."), note);
  const item = (alert) => {
    const kind = kindOf(alert.kind);
    const [start, href] = [seconds(alert.start), alertLink(alert, source.live)];
    return h(
      "li",
      h(
        "a.alert",
        { href, "data-key": href, "data-kind": alert.kind },
        h("span.what", named && [h("bdi", topicName(alert.topic)), " · "], kind.name),
        h("time.note", moment(start, start % 60 > 0)),
        h("span.detail", detail(alert)),
        alert.terms.length > 0 &&
          h(
            "span.terms",
            alert.terms.slice(0, 4).map((term) => h("bdi.chip", term)),
          ),
      ),
    );
  };
  return h("", h("ul.alerts", alerts.map(item)), note);
}
