// Alerts, in words.
import { stepOf } from "page/charts.js";
import { empty, h, link } from "page/dom.js";
import { capital, moment, number, percent, plural, seconds, topicName } from "page/format.js";

const shares = (alert) => `${percent(alert.observed)} negative, against a usual ${percent(alert.expected)}`;
const volumes = (alert) => `${plural(alert.observed, "tweet")}, against a usual ${number(alert.expected)}`;
const KINDS = {
  burst: { name: "Burst of tweets", detail: volumes },
  more_negative: { name: "More negative", detail: shares, label: "negative" },
  less_negative: { name: "Less negative", detail: shares },
  silent: {
    name: "Gone silent",
    detail: (alert) => `No tweets, where about ${number(alert.expected)} were due`,
  },
};
export const kindOf = (kind) => KINDS[kind] ?? { name: capital(kind.replaceAll("_", " ")), detail: () => "" };

export const alertLink = (alert) =>
  link("topic", {
    name: alert.topic,
    start: seconds(alert.start),
    end: seconds(alert.end),
    alert: alert.kind,
  });

export const alertsIn = (alerts, edges, step) =>
  alerts.filter((alert) => stepOf(edges, seconds(alert.start)) === step);
export const alertTip = (alert) =>
  h(".row.alerted", "▼ ", h("bdi", topicName(alert.topic)), h("b", kindOf(alert.kind).name));

export function alertList(alerts, named) {
  if (!alerts.length) return empty("No alerts", h("p", "Nothing unusual was found in this period."));
  const item = (alert) => {
    const kind = kindOf(alert.kind);
    const start = seconds(alert.start);
    return h(
      "li",
      h(
        "a.alert",
        { href: alertLink(alert), "data-key": alertLink(alert), "data-kind": alert.kind },
        h("span.what", named && [h("bdi", topicName(alert.topic)), " · "], kind.name),
        h("time.note", moment(start, start % 60 > 0)),
        h("span.detail", kind.detail(alert)),
        alert.terms.length > 0 &&
          h(
            "span.terms",
            alert.terms.slice(0, 4).map((term) => h("bdi.chip", term)),
          ),
      ),
    );
  };
  return h("ul.alerts", alerts.map(item));
}
