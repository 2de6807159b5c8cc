// Teaching the model: label, check, retrain, roll back.
import { get, post } from "page/api.js";
import { card, empty, fill, h, pageHead, toast, told } from "page/dom.js";
import { capital, LABELS, moment, number, percent, plural } from "page/format.js";
import { idsOf } from "page/mentions.js";

const grid = (heads, rows) =>
  h(
    "table.plain",
    h(
      "thead",
      h(
        "tr",
        heads.map((head) => h("th", { scope: "col" }, head)),
      ),
    ),
    h(
      "tbody",
      rows.map(([name, ...cells]) =>
        h(
          "tr",
          h("th", { scope: "row" }, name),
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );
const points = (share) => plural(100 * share, "point");
const tenths = (share) => `${(100 * share).toFixed(1)}%`;

function sharesCheck({ check, card: scores, published }) {
  if (check) {
    const range = ([low, high]) => h("span.note", ` (${number(100 * low)}–${percent(high)})`);
    const row = ([label, share]) => [
      capital(label),
      [percent(share.true), range(share.true_interval)],
      percent(share.predicted),
    ];
    return [
      h(
        "p.verdict",
        h("strong", `Checked against ${number(check.tweets)} of your labels.`),
        ` The model agreed with ${percent(check.accuracy)} of them, and its shares were up to ${points(check.share_error)} off.`,
      ),
      grid(["Share", "You", "The model"], Object.entries(check.shares).map(row)),
    ];
  }
  if (published && scores.accuracy !== undefined)
    return h(
      "p.verdict",
      h("strong", "This model's shares have not been checked yet."),
      ` When it was trained it agreed with ${percent(scores.accuracy)} of the labels held out from it. Label some more, and the check appears here.`,
    );
  return h(
    "p.verdict",
    h("strong", "Not checked against your labels yet."),
    " The model may lean one way on your subject, so trust changes over time more than the shares themselves. Keep labelling, and the check appears here.",
  );
}

function comparisonOf({ active, new: trained }) {
  /** @type {[string, string, (value: number) => string][]} */
  const measures = [
    ["Agrees with your labels", "accuracy", tenths],
    ["Macro-F1", "macro_f1", (value) => value.toFixed(3)],
    ["Shares off by", "share_error", points],
  ];
  const row = ([name, key, said]) => [
    name,
    ...[active, trained].map((scores) => (scores ? said(scores[key]) : "–")),
  ];
  return trained && grid([`On ${plural(trained.tweets, "tweet")}`, "Old", "New"], measures.map(row));
}

function labelling(answered) {
  const body = h(".question");
  const tally = h("span.note");
  const done = [];
  let waiting = [],
    saving = Promise.resolve();

  function draw() {
    fill(tally, done.length > 0 && `${number(done.length)} done`);
    const key = (name, hint, onclick) =>
      h("button", { onclick, "data-key": name, "aria-keyshortcuts": hint }, h("kbd", hint), name);
    const undo = done.length > 0 && key("Back", "B", back);
    if (!waiting.length)
      return fill(
        body,
        empty(
          "Nothing to label just now",
          h(
            "p",
            "Workers pick a few tweets for you as they arrive. You can also correct any tweet in a topic's list.",
          ),
          undo,
        ),
      );
    fill(
      body,
      h("p.text", { dir: "auto", "aria-live": "polite" }, waiting[0].text),
      h(
        ".answers",
        LABELS.map((label, index) => key(capital(label), String(index + 1), () => answer(label))),
      ),
      h(
        ".tools",
        key("Skip", "S", () => answer(null)),
        undo,
      ),
    );
  }

  /** The next tweet is shown at once. Answers are saved in order, and one that fails is asked again. */
  function answer(label) {
    const question = waiting.shift();
    if (!question) return;
    done.push(question);
    saving = saving
      .then(() => post("review", { question, label }))
      .then(answered, (error) => {
        if (done.includes(question)) waiting.unshift(...done.splice(done.indexOf(question), 1));
        toast(`Not saved: ${error.message}`);
        draw();
      });
    draw();
  }

  function back() {
    if (done.length) waiting.unshift(done.pop());
    draw();
  }

  async function refill() {
    const gone = await post("deleted", waiting.map(idsOf));
    waiting = waiting.filter((question) => !gone.includes(question.id));
    if (waiting.length) return gone.length && draw();
    await saving;
    const open = await get("review");
    if (!waiting.length) waiting = open.filter((question) => !done.some((old) => old.text === question.text));
    draw();
  }

  function press(key) {
    if (LABELS[key - 1]) answer(LABELS[key - 1]);
    else if (key === "s") answer(null);
    else if (key === "b") back();
  }
  return { element: card("How does the writer feel?", tally, body), press, refill, saved: () => saving };
}

export function reviewPage() {
  const [check, model, outcome] = [h(""), h(""), h("", { "aria-live": "polite" })];
  let stale = true,
    running = false;
  const questions = labelling(() => (stale = true));

  async function showModel() {
    stale = false;
    const about = await get("model");
    fill(check, sharesCheck(about));
    fill(
      model,
      h(
        "p",
        "In use: ",
        h("code", about.version),
        about.published ? `, trained ${moment(about.published)}` : ", the model that comes with skipstream",
      ),
    );
    rollBack.disabled = !about.published;
  }

  function showRetraining(job) {
    stale ||= running && !job.running;
    retrain.disabled = running = job.running;
    fill(
      outcome,
      job.comparison && comparisonOf(job.comparison),
      job.said && h(job.refused ? "p.problem" : "p.verdict", capital(job.said)),
    );
  }

  const retrain = h(
    "button.primary",
    {
      onclick: told(async () => {
        await questions.saved();
        showRetraining(await post("retrain"));
      }),
    },
    "Retrain",
  );
  const rollBack = h(
    "button",
    {
      disabled: true,
      onclick: told(async () => {
        toast(`Rolled back to ${(await post("rollback")).version}.`);
        fill(outcome);
        await showModel();
      }),
    },
    "Roll back",
  );

  async function refresh() {
    showRetraining(await get("retrain"));
    await Promise.all([questions.refill(), stale && showModel()]);
  }
  const teaching = card(
    "Model",
    "",
    h(
      ".fields",
      model,
      h("p.note", "A new model replaces this one only if it does better on your labels."),
      h(".tools", retrain, rollBack),
      outcome,
    ),
  );
  const body = h(
    ".columns.with-mentions",
    questions.element,
    h(".stack", card("Can the shares be trusted?", "", check), teaching),
  );
  return {
    element: h("", pageHead("Review", "Your labels check the model, and teach it your subject."), body),
    refresh,
    press: questions.press,
  };
}
