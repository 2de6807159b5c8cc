// A timeline that answers to a mouse, a finger and the keyboard. Plotly only draws it, and is given numbers
// and times alone, because it reads markup in its labels: names are in the legend and the tooltip, which are ours.
import { ticks } from "page/calendar.js";
import { fill, h } from "page/dom.js";
import { stretch } from "page/format.js";

const MARGIN = { l: 44, r: 14, t: 22, b: 40 };
const PAPER_WIDTH = 980;
const MARK_WIDTH = 28;
const LEAST_DRAG = 8; // pixels
export const middles = (edges) => edges.slice(1).map((end, step) => (edges[step] + end) / 2);
export const stepOf = (edges, time) => edges.findLastIndex((edge) => edge <= time);

const renders = new WeakMap();
let isPrinting = false;
for (const name of ["beforeprint", "afterprint"])
  addEventListener(name, () => {
    isPrinting = name === "beforeprint";
    for (const chart of document.querySelectorAll(".chart")) renders.get(chart)();
  });

function shapes({ changed = [], selected }) {
  const upright = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const line = { ...upright, type: "line", line: { color: "#8a8f9c", width: 1, dash: "dash" } };
  const shade = { ...upright, type: "rect", fillcolor: "rgba(110,104,230,0.18)", line: { width: 0 } };
  return [
    ...changed.map((x) => ({ ...line, x0: x, x1: x })),
    ...(selected ? [{ ...shade, x0: selected[0], x1: selected[1] }] : []),
  ];
}

/**
 * `pick(step, value)` is called on a click, a tap or Enter, and `zoom(start, end)` on a drag. `draw` takes the
 * period, Plotly's traces and y axis, `marks` that link a time to an alert, and `describe(step)` for the tooltip.
 */
export function timeline(title, height, { pick, zoom }) {
  const plot = h(".plot", { "aria-hidden": true });
  const [tip, marks, band] = [
    h(".tip", { "aria-live": "polite" }),
    h(".marks"),
    h(".band", { hidden: true }),
  ];
  const hint = `${title}. Arrow keys move through time, and Enter lists the tweets.`;
  const settings = { tabindex: 0, role: "group", "aria-label": hint, "--height": `${height}px` };
  const element = h(".chart", settings, plot, marks, band, h(".cursor"), tip);
  let shown,
    at = null,
    drawnWidth,
    pressed;

  const length = () => shown.period.edges.at(-1) - shown.period.edges[0];
  const shareAt = (time) => Math.min(Math.max((time - shown.period.edges[0]) / length(), 0), 1);
  const placeOf = (time) => `calc(${MARGIN.l}px + ${shareAt(time)} * (100% - ${MARGIN.l + MARGIN.r}px))`;
  const stepAt = (time) =>
    Math.min(Math.max(stepOf(shown.period.edges, time), 0), shown.period.edges.length - 2);
  function timeAt(x) {
    const { left, width } = element.getBoundingClientRect();
    const share = (x - left - MARGIN.l) / (width - MARGIN.l - MARGIN.r);
    return shown.period.edges[0] + Math.min(Math.max(share, 0), 1) * length();
  }
  function valueAt(y) {
    const share = (y - element.getBoundingClientRect().top - MARGIN.t) / (height - MARGIN.t - MARGIN.b);
    const [low, high] = shown.axis.range;
    return high - share * (high - low);
  }

  function point(step) {
    at = step;
    element.classList.toggle("pointing", step !== null);
    if (step === null) return fill(tip);
    const [start, end] = shown.period.edges.slice(step);
    element.style.setProperty("--x", placeOf((start + end) / 2));
    element.style.setProperty("--share", shareAt((start + end) / 2));
    fill(tip, h("strong", stretch(start, end)), shown.describe(step));
  }

  function render() {
    drawnWidth = isPrinting ? PAPER_WIDTH : element.clientWidth;
    if (!shown || !drawnWidth) return;
    const range = [shown.period.edges[0], shown.period.edges.at(-1)];
    const named = ticks(range[0], range[1], Math.max(3, Math.floor(drawnWidth / 90)));
    const layout = {
      width: drawnWidth,
      height,
      margin: { ...MARGIN, autoexpand: false },
      showlegend: false,
      barmode: "stack",
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: getComputedStyle(element).fontFamily, size: 11 },
      xaxis: {
        range,
        showgrid: false,
        zeroline: false,
        tickangle: 0,
        ticks: "outside",
        tickcolor: "#8a8f9c",
        tickvals: named.map(([time]) => time),
        ticktext: named.map(([, name, larger]) => `${name}<br>${larger}`),
      },
      yaxis: { nticks: 5, ticklabelstandoff: 6, ...shown.axis },
      shapes: shapes(shown),
    };
    Plotly.react(plot, shown.traces, layout, { staticPlot: true });
    for (const layer of plot.querySelectorAll(".main-svg"))
      layer.setAttribute("viewBox", `0 0 ${drawnWidth} ${height}`); // so that it scales on paper
    drawMarks();
  }

  /** Marks that would overlap are one, which leads to the first. The list of alerts serves the keyboard. */
  function drawMarks() {
    const groups = [];
    for (const mark of shown.marks ?? []) {
      const apart = ((mark.time - groups.at(-1)?.[0].time) / length()) * (drawnWidth - MARGIN.l - MARGIN.r);
      if (apart < MARK_WIDTH / 2 + 2) groups.at(-1).push(mark);
      else groups.push([mark]);
    }
    const link = (group) => {
      const [{ time, href }, title] = [group[0], group.map((mark) => mark.title).join("\n")];
      return h("a", { href, title, tabindex: -1, "aria-hidden": true, "--x": placeOf(time) }, "▼");
    };
    fill(marks, groups.map(link));
  }

  const dragged = (event) =>
    zoom && pressed !== undefined && Math.abs(event.clientX - pressed) > LEAST_DRAG
      ? [pressed, event.clientX].map(timeAt).sort((one, other) => one - other)
      : null;
  plot.addEventListener("pointerdown", (event) => {
    pressed = event.pointerType === "mouse" && !event.button ? event.clientX : undefined;
    if (pressed !== undefined) plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    if (!shown || event.pointerType === "touch") return;
    const span = event.buttons ? dragged(event) : null;
    point(stepAt(timeAt(event.clientX)));
    band.hidden = !span;
    if (span) [band.style.left, band.style.right] = [placeOf(span[0]), `calc(100% - ${placeOf(span[1])})`];
  });
  plot.addEventListener("pointerleave", () => point(null));
  plot.addEventListener("click", (event) => {
    const span = dragged(event);
    band.hidden = true;
    if (span && span[0] < span[1]) zoom(Math.floor(span[0]), Math.ceil(span[1]));
    else if (shown) pick(stepAt(timeAt(event.clientX)), valueAt(event.clientY));
  });
  element.addEventListener("blur", () => point(null));
  element.addEventListener("keydown", (event) => {
    if (event.target !== element) return;
    const last = shown.period.edges.length - 2;
    const to = { ArrowLeft: (at ?? last + 1) - 1, ArrowRight: (at ?? -1) + 1, Home: 0, End: last }[event.key];
    if (to !== undefined) point(Math.min(Math.max(to, 0), last));
    else if (event.key === "Enter" && at !== null) pick(at, Infinity);
    else return;
    event.preventDefault();
  });
  new ResizeObserver(() => isPrinting || element.clientWidth === drawnWidth || render()).observe(element);
  renders.set(element, render);

  function draw(chart) {
    shown = chart;
    render();
    if (at !== null) point(Math.min(at, chart.period.edges.length - 2));
  }
  return { element, draw };
}
