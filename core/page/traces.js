// What the timelines draw. The colours suit a light page and a dark one, and eyes that confuse red with green.
import { middles } from "page/charts.js";
import { measure, tweetsIn } from "page/format.js";

export const LABEL_COLOURS = ["#e0702f", "#a9aebb", "#3b82e6", "rgba(150,155,170,0.3)"];
export const TOPIC_COLOURS = ["#6e68e6", "#14a39a", "#d6559b", "#c99a12", "#4aa8e0", "#8a8f9c"];

export const countAxis = (most) => ({
  range: [0, Math.max(4, 1.05 * most)],
  tickformat: most > 9999 ? "~s" : ",d",
});
export const NET_AXIS = {
  range: [-108, 108],
  tickvals: [-100, -50, 0, 50, 100],
  ticktext: ["−100", "−50", "0", "+50", "+100"],
};

export function labelBars({ edges }, series) {
  const width = edges.slice(1).map((end, step) => 0.78 * (end - edges[step]));
  return LABEL_COLOURS.map((color, label) => ({
    type: "bar",
    x: middles(edges),
    y: series.map((counts) => counts[label]),
    width,
    marker: { color, line: { width: 0 } },
  }));
}

/** A line that is solid where its values are `sure`, and dotted elsewhere. */
function brokenLine({ edges }, y, sure, color) {
  const x = middles(edges);
  const solid = y.map((value, step) => (sure[step] ? value : null));
  const alone = (values, step) => (values[step - 1] ?? values[step + 1] ?? null) === null;
  const sizes = (values) => values.map((_, step) => (alone(values, step) ? 5 : 0));
  const marker = (values) => ({ color, size: sizes(values), line: { width: 0 } });
  return [
    {
      x,
      y,
      mode: "lines+markers",
      opacity: 0.85,
      line: { color, width: 1.5, dash: "dot" },
      marker: marker(y),
    },
    {
      x,
      y: solid,
      mode: "lines+markers",
      line: { color, width: 2 },
      marker: marker(solid),
    },
  ];
}

/** A step that the range cuts short holds fewer tweets, which is no fall in volume. */
export function volumeLine(period, series, colour) {
  const whole = series.map((_, step) => period.edges[step + 1] - period.edges[step] > 0.9 * period.step);
  return brokenLine(period, series.map(tweetsIn), whole, colour);
}

export function netLine(period, series, colour) {
  const steps = series.map(measure);
  return brokenLine(
    period,
    steps.map((step) => step.net),
    steps.map((step) => !step.few),
    colour,
  );
}

/** Where net sentiment may truly lie: a block for each step, tall where tweets are few. */
export function netBand({ edges }, series) {
  const steps = series.map(measure);
  const base = steps.map((step) => Math.max(-100, step.net - step.netMargin));
  const y = steps.map((step, at) =>
    step.labelled ? Math.min(100, step.net + step.netMargin) - base[at] : 0,
  );
  const width = edges.slice(1).map((end, step) => end - edges[step]);
  return {
    type: "bar",
    x: middles(edges),
    y,
    base,
    width,
    marker: { color: "rgba(110,104,230,0.13)", line: { width: 0 } },
  };
}
