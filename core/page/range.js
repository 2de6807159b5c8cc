// Which period is shown. It lives in the address, so a view can be bookmarked and shared.
import { currentRoute, fill, h, link, segments, toast } from "page/dom.js";
import { DAY, seconds, stretch } from "page/format.js";

const PRESETS = [
  [300, "5 min"],
  [3600, "1 hour"],
  [DAY, "24 hours"],
  [7 * DAY, "7 days"],
  [30 * DAY, "30 days"],
];
const ALERT_CONTEXT = [45, 15]; // windows before an alert and after it
const RANGE_KEYS = ["last", "start", "end"];

/** An alert's link names its own window, and the page shows the time around it. */
export function rangeInAddress() {
  const { last, alert, ...values } = currentRoute().values;
  if (!(values.start && values.end)) return last ? { last } : {};
  const [start, end] = [Number(values.start), Number(values.end)];
  const [before, after] = ALERT_CONTEXT.map((windows) => (alert ? windows * (end - start) : 0));
  return { start: Math.max(0, start - before), end: end + after };
}

export function showRange(range) {
  const { path, values } = currentRoute();
  location.hash = link(path, { ...(values.name && { name: values.name }), ...range });
}

/** With no choice made: the last day, or all that there is if that is less, or if the last day is empty. */
export function resolveRange({ now, span }) {
  const { last, start = 0, end = 0 } = rangeInAddress();
  const began = currentRoute().values.alert && span?.[0] < end ? span[0] : 0;
  if (end)
    return { start: Math.max(start, began), end: start < now ? Math.min(end, now) : end, choice: "custom" };
  const recent = span && span[0] < now - DAY && span[1] > now - DAY;
  const choice = last ?? String(recent || !span ? DAY : "all");
  if (choice !== "all" || !span)
    return { start: Math.max(0, now - (Number(choice) || DAY)), end: now, choice };
  return { start: Math.min(span[0], span[1] - 30), end: span[1], choice };
}

export function rangePicker() {
  const field = (name) => h("input", { type: "datetime-local", name, required: true, step: 1 });
  const [start, end] = RANGE_KEYS.slice(1).map(field);
  const onsubmit = (event) => {
    event.preventDefault();
    if (start.value >= end.value) return toast("The period must end after it starts.");
    form.hidden = true;
    showRange({ start: seconds(start.value), end: seconds(end.value) });
  };
  const onkeydown = (event) => {
    if (event.key === "Escape") form.hidden = true;
  };
  const form = h(
    "form.popover",
    { hidden: true, onsubmit, onkeydown },
    h("label", "From", start),
    h("label", "To", end),
    h("button.primary", "Show"),
  );
  const buttons = h("");
  const local = (time) =>
    new Date((time - 60 * new Date(time * 1000).getTimezoneOffset()) * 1000).toISOString().slice(0, 19);

  /** Returns the period in words. */
  function show(range) {
    const choices = [
      ...PRESETS.map(([length, name]) => [String(length), name]),
      ["all", "All"],
      ["custom", "Custom"],
    ];
    fill(
      buttons,
      segments("Period", choices, range.choice, (choice) => {
        form.hidden = choice !== "custom" || !form.hidden;
        if (choice !== "custom") return showRange({ last: choice });
        [start.value, end.value] = [local(range.start), local(range.end)];
        start.focus();
      }),
    );
    return stretch(range.start, range.end);
  }
  return { element: h(".range", buttons, form), show };
}
