// A box to try a text in.
import { post } from "page/api.js";
import { card, debounced, empty, fill, h, pageHead, turns } from "page/dom.js";
import { capital, LABELS, percent } from "page/format.js";
import { labelTag, markedText } from "page/mentions.js";
import { LABEL_COLOURS } from "page/traces.js";

function verdictOf(text, answer) {
  if (!answer.label) return empty("No label", h("p", "No model reads this text, so a worker would skip it."));
  const row = (label, index) =>
    h(
      "li",
      h(
        ".theme",
        { "--share": answer.probabilities[label], "--colour": LABEL_COLOURS[index] },
        capital(label),
        h("span.note", percent(answer.probabilities[label])),
      ),
    );
  return h(
    ".fields.result",
    labelTag(answer.label),
    markedText({ text, ...answer }),
    h("ol", LABELS.map(row)),
    h("p.note", "Shaded words pushed toward this label, and dotted ones against it."),
  );
}

export function classifyPage() {
  const turn = turns();
  const result = h("", { "aria-live": "polite" });
  async function classify() {
    const [current, text] = [turn(), box.value];
    const waiting = empty("Its label appears here", h("p", "With the words that decided it."));
    const shown = !text.trim()
      ? waiting
      : await post("classify", { text }).then(
          (answer) => verdictOf(text, answer),
          (error) => h("p.problem", error.message),
        );
    if (current()) fill(result, shown);
  }
  const box = h("textarea", {
    rows: 9,
    "aria-label": "Text to label",
    placeholder: "Type or paste a post",
    oninput: debounced(classify),
  });
  const call = `curl ${new URL("api/classify", location.href)} \\\n  -d '{"text": "Not bad at all"}'`;
  classify();
  const body = h(
    ".columns.even",
    card("Text", "", box),
    card("Label", "", result),
    card("From another service", "", h("pre", call)),
  );
  return { element: h("", pageHead("Try a text", "See how the model in use reads it."), body) };
}
