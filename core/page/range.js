// The pickers of the period, its step and the language. What they choose lives in the address.
import { address, change } from "page/address.js";
import { dropdown, fill, h, segments, toast } from "page/dom.js";
import { DAY, duration, languageName, seconds, stretch } from "page/format.js";

const LAST_SECOND = 2 ** 32;
const PRESETS = [
  [300, "5 min"],
  [3600, "1 hour"],
  [DAY, "24 hours"],
  [7 * DAY, "7 days"],
  [30 * DAY, "30 days"],
];

export const showRange = (range) => change({ last: "", start: "", end: "", around: "", ...range });

/** With no choice made: the last day, or all that there is if that is less, or if the last day is empty. */
export function resolveRange({ now, span }) {
  const { last, around, ...values } = address();
  const [start, end] = [values.start, values.end].map((time) =>
    Math.min(Math.max(0, Math.floor(Number(time))), LAST_SECOND),
  );
  const began = around && span?.[0] < end ? span[0] : 0;
  if (start < end)
    return {
      start: Math.max(start, began),
      end: start < now ? Math.min(end, now) : end,
      choice: "custom",
      isFollowing: end > now,
    };
  const recent = span && span[0] < now - DAY && span[1] > now - DAY;
  const isKnown = last === "all" || Number(last) >= 1;
  const choice = isKnown ? last : String(recent || !span ? DAY : "all");
  if (choice !== "all" || !span)
    return {
      start: Math.max(0, now - Math.floor(Number(choice) || DAY)),
      end: now,
      choice,
      isFollowing: true,
    };
  return { start: Math.min(span[0], span[1] - 30), end: span[1], choice, isFollowing: true };
}

export function stepPicker() {
  const [{ element, show }, printed] = [
    dropdown("Step", (step) => change({ step })),
    h("span.note.on-paper"),
  ];
  return {
    element: [element, printed],
    show({ step, steps }) {
      show(
        steps.map((each) => [each, `per ${duration(each)}`]),
        step,
      );
      fill(printed, `per ${duration(step)}`);
    },
  };
}

/** `show` returns the chosen language, or "" for all. With only one language there is nothing to choose. */
export function languagePicker() {
  const { element, show } = dropdown("Language", (lang) => change({ lang }));
  return {
    element,
    show(languages) {
      const choices = languages.length > 1 ? languages : [];
      const chosen = choices.includes(address().lang) ? address().lang : "";
      element.hidden = !choices.length;
      show([["", "All languages"], ...choices.map((code) => [code, languageName(code)])], chosen);
      return chosen;
    },
  };
}

export function rangePicker() {
  const field = (name) => h("input", { type: "datetime-local", name, required: true, step: 1 });
  const [start, end] = ["start", "end"].map(field);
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
