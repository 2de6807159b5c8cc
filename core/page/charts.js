// A timeline that answers to the pointer and to the keyboard. Plotly is given numbers and times only, because
// it reads markup in its labels: names are in the legend and the tooltip, which are ours.
import { fill, h } from "page/dom.js";
import { DAY, dateOf, fullDate, secondOfDay, seconds, stretch, timeOf } from "page/format.js";

const TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY];
const MARGIN = { l: 44, r: 14, t: 20, b: 28 };
export const middles = (edges) => edges.slice(1).map((end, step) => (edges[step] + end) / 2);
export const stepOf = (edges, time) => edges.findLastIndex((edge) => edge <= time);

function ticks({ edges, step }, width) {
  const most = Math.max(3, Math.floor(width / 90));
  const length = edges.at(-1) - edges[0];
  const every = TICKS.find((tick) => tick % step === 0 && length / tick <= most) ?? DAY;
  const round = edges.filter((edge) => secondOfDay(edge) % every === 0);
  const tickvals = round.filter((_, index) => index % Math.ceil(round.length / (most + 1)) === 0);
  const day = length > 300 * DAY ? fullDate : dateOf;
  return {
    tickvals,
    ticktext: tickvals.map((time) => (secondOfDay(time) ? timeOf(time, every < 60) : day(time))),
  };
}

function marks({ alerts = [], changed = [], selected }) {
  const upright = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const line = (x, dash) => ({
    ...upright,
    type: "line",
    x0: x,
    x1: x,
    line: { color: "#8a8f9c", width: 1, dash },
  });
  const times = [...new Set(alerts.map((alert) => (seconds(alert.start) + seconds(alert.end)) / 2))];
  const shade = { ...upright, type: "rect", fillcolor: "rgba(110,104,230,0.18)", line: { width: 0 } };
  return {
    shapes: [
      ...changed.map((x) => line(x, "dash")),
      ...(selected ? [{ ...shade, x0: selected[0], x1: selected[1] }] : []),
    ],
    annotations: times.map((x) => ({
      x,
      y: 1,
      yref: "paper",
      yanchor: "bottom",
      text: "▼",
      showarrow: false,
      borderpad: 0,
    })),
  };
}

/**
 * `pick(step, value)` is called on a click or Enter, and `zoom(start, end)` on a drag.
 * `draw` takes the period, Plotly's traces and y axis, what to mark, and `describe(step)` for the tooltip.
 */
export function timeline(title, height, { pick, zoom }) {
  const plot = h(".plot", { "aria-hidden": true });
  const tip = h(".tip", { "aria-live": "polite" });
  const cursor = h(".cursor");
  const hint = `${title}. Arrow keys move through time, and Enter lists the tweets.`;
  const element = h(
    ".chart",
    { tabindex: 0, role: "group", "aria-label": hint, "--height": `${height}px` },
    plot,
    cursor,
    tip,
  );
  let shown,
    at = null,
    drawnWidth;

  function point(step) {
    at = step;
    element.classList.toggle("pointing", step !== null);
    if (step === null) return fill(tip);
    const { edges } = shown.period;
    const share = (middles(edges)[step] - edges[0]) / (edges.at(-1) - edges[0]);
    element.style.setProperty("--x", `${MARGIN.l + share * (element.clientWidth - MARGIN.l - MARGIN.r)}px`);
    element.style.setProperty("--share", share);
    fill(tip, h("strong", stretch(edges[step], edges[step + 1])), shown.describe(step));
  }

  function render() {
    if (!shown || !element.clientWidth) return;
    const { period, traces, axis } = shown;
    const first = !drawnWidth;
    drawnWidth = element.clientWidth;
    const drags = Boolean(zoom) && matchMedia("(pointer: fine)").matches;
    const layout = {
      width: drawnWidth,
      height,
      margin: MARGIN,
      showlegend: false,
      barmode: "stack",
      hovermode: "x",
      hoverdistance: -1,
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      dragmode: drags && "zoom",
      font: { family: getComputedStyle(element).fontFamily, size: 11 },
      xaxis: {
        range: [period.edges[0], period.edges.at(-1)],
        showgrid: false,
        zeroline: false,
        fixedrange: !drags,
        tickangle: 0,
        ticklabelstandoff: 7,
        ...ticks(period, drawnWidth),
      },
      yaxis: { fixedrange: true, nticks: 5, ticklabelstandoff: 6, ...axis },
      ...marks(shown),
    };
    const quiet = traces.map((trace) => ({ hoverinfo: "none", ...trace }));
    const config = { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false };
    Plotly.react(plot, quiet, layout, config);
    for (const layer of plot.querySelectorAll(".main-svg"))
      layer.setAttribute("viewBox", `0 0 ${drawnWidth} ${height}`); // so that it scales on paper
    if (first) listen();
  }

  function listen() {
    plot.on("plotly_hover", ({ points }) => point(points[0].pointIndex));
    plot.on("plotly_unhover", () => point(null));
    plot.on("plotly_click", ({ points, event }) => {
      const y = event.clientY - plot.getBoundingClientRect().top - MARGIN.t;
      pick(points[0].pointIndex, points[0].yaxis.p2d(y));
    });
    plot.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change)
        zoom(Math.floor(change["xaxis.range[0]"]), Math.ceil(change["xaxis.range[1]"]));
    });
  }

  element.addEventListener("blur", () => point(null));
  element.addEventListener("keydown", (event) => {
    const last = shown.period.edges.length - 2;
    const to = { ArrowLeft: (at ?? last + 1) - 1, ArrowRight: (at ?? -1) + 1, Home: 0, End: last }[event.key];
    if (to !== undefined) point(Math.min(Math.max(to, 0), last));
    else if (event.key === "Enter" && at !== null) pick(at, Infinity);
    else return;
    event.preventDefault();
  });
  new ResizeObserver(() => element.clientWidth !== drawnWidth && render()).observe(element);

  function draw(chart) {
    shown = chart;
    render();
    if (at !== null) point(Math.min(at, chart.period.edges.length - 2));
  }
  return { element, draw };
}
