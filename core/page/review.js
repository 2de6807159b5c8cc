// Teaching the model: label, check, retrain, change the model.
import { get, post } from "page/api.js";
import { card, empty, fill, h, pageHead, toast, told, turns } from "page/dom.js";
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
// An answer replaces only this sitting's own, so nobody's Skip can erase someone else's label.
const REVIEWER = crypto.getRandomValues(new Uint32Array(2)).join("-");
const FEW_LEFT = 6;
const subjectOf = ({ text, topic }) => JSON.stringify([text, topic]);
const points = (share) => plural(100 * share, "point");
const tenths = (share) => `${(100 * share).toFixed(1)}%`;

function sharesCheck(check, active) {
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
  if (active?.published && active.scores.accuracy !== undefined)
    return h(
      "p.verdict",
      h("strong", "This model's shares have not been checked yet."),
      ` When it was trained it agreed with ${percent(active.scores.accuracy)} of the labels held out from it. Label some more, and the check appears here.`,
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

function labelling() {
  const [title, tally, body] = [h("span"), h("span.note"), h(".question")];
  const done = [];
  const saved = new Map(); // the label that Kafka has confirmed for each subject, or null for a Skip
  let waiting = [],
    unsaved = 0,
    saving = Promise.resolve(),
    refilling;

  function drawTally() {
    const labels = [...saved.values()].filter(Boolean).length;
    const counts = [
      saved.size > 0 && `${plural(labels, "label")} saved`,
      saved.size > labels && `${number(saved.size - labels)} skipped`,
      unsaved > 0 && `saving ${number(unsaved)}…`,
    ];
    fill(tally, counts.filter(Boolean).join(" · "));
    window.onbeforeunload = unsaved ? (event) => event.preventDefault() : null;
  }

  function draw() {
    const key = (name, hint, onclick) =>
      h("button", { onclick, "data-key": name, "aria-keyshortcuts": hint }, h("kbd", hint), name);
    const undo = done.length > 0 && key("Back", "B", back);
    const [question] = waiting;
    const topic = question?.topic && [" about ", h("bdi.toward", question.topic)];
    fill(title, "How does the writer feel", topic, "?");
    drawTally();
    const none = empty("Nothing to label just now", h("p", "More appear here as tweets arrive."), undo);
    if (!question) return fill(body, none);
    fill(
      body,
      h("p.text", { dir: "auto", "aria-live": "polite" }, question.text),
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
    unsaved += 1;
    saving = saving.then(async () => {
      try {
        await post("review", { question, label, reviewer: REVIEWER });
        saved.set(subjectOf(question), label);
      } catch (error) {
        if (done.includes(question)) waiting.splice(1, 0, ...done.splice(done.indexOf(question), 1));
        toast(`Not saved: ${error.message}`);
        draw();
      }
      unsaved -= 1;
      drawTally();
    });
    draw();
    if (waiting.length < FEW_LEFT) refill().catch(() => {}); // the next refresh shows what is wrong
  }

  function back() {
    if (done.length) waiting.unshift(Object.assign(done.pop(), { again: true }));
    draw();
  }

  /** Asking keeps this sitting's posts from other people, and drops those that are deleted or answered. */
  async function exchange() {
    await saving;
    const hand = await post("questions", { reviewer: REVIEWER });
    const again = waiting.filter((question) => question.again);
    const gone = again.length ? await post("deleted", again.map(idsOf)) : [];
    const [shown, open] = [waiting[0], new Set(hand.map(subjectOf))];
    waiting = waiting.filter((each) => (each.again ? !gone.includes(each.id) : open.has(subjectOf(each))));
    const known = new Set([...done, ...waiting].map(subjectOf));
    waiting.push(...hand.filter((question) => !known.has(subjectOf(question))));
    if (waiting[0] !== shown || !body.firstChild) draw();
  }
  const refill = () => (refilling ??= exchange().finally(() => (refilling = null)));

  function press(key) {
    if (LABELS[key - 1]) answer(LABELS[key - 1]);
    else if (key === "s") answer(null);
    else if (key === "b") back();
  }
  fill(title, "How does the writer feel?");
  return { element: card(title, tally, body), press, refill, saved: () => saving };
}

export function reviewPage() {
  const [check, versions, outcome] = [h(""), h("ul.rows.versions"), h("", { "aria-live": "polite" })];
  const [questions, turn] = [labelling(), turns()];
  let active, previous, drawn;

  /** It names the version that it replaces, so a second click, or a second person's, changes nothing. */
  const change = (version, asked) =>
    told(async (event) => {
      const replaced = active?.version ?? "";
      if (event.detail > 1 || !confirm(`${asked()} Every worker changes over at once.`)) return;
      try {
        await post("rollback", { active: replaced, version });
      } finally {
        await showModel();
      }
      toast(`${active?.version ?? "No model"} is now in use.`);
    });

  function versionItem({ version, state, published, corrections }, bundled) {
    const origin = version === bundled ? "Comes with skipstream" : `Made ${moment(published)}`;
    const use = { onclick: change(version, () => `Use ${version}?`), "aria-label": `Use ${version}` };
    return h(
      "li",
      h(
        "",
        h("code", version),
        h("p.note", origin, corrections > 0 && `, ${plural(corrections, "corrected word")}`),
      ),
      state === "active" ? h("span.chip.chosen", "In use") : h("button", use, "Use"),
    );
  }

  async function showModel() {
    const current = turn();
    const about = await get("model");
    if (!current() || drawn === JSON.stringify(about)) return;
    drawn = JSON.stringify(about);
    [active, previous] = ["active", "previous"].map((state) =>
      about.versions.find((each) => each.state === state),
    );
    fill(check, sharesCheck(about.check, active));
    fill(
      versions,
      about.versions.map((version) => versionItem(version, about.bundled)),
    );
    const { running, comparison, said, refused } = about.job;
    fill(
      outcome,
      comparison && comparisonOf(comparison),
      said && h(refused ? "p.problem" : "p.verdict", capital(said)),
    );
    retrain.disabled = running;
    rollBack.disabled = !active?.published;
  }

  const startRetraining = told(async () => {
    await questions.saved();
    await post("retrain");
    await showModel();
  });
  const retrain = h("button.primary", { onclick: startRetraining }, "Retrain");
  const undo = change(null, () => `Roll back ${active.version}${previous ? ` to ${previous.version}` : ""}?`);
  const rollBack = h("button", { disabled: true, onclick: undo }, "Roll back");
  const teaching = card(
    "Model",
    "",
    h(
      ".fields",
      h("p.note", "A new model takes over only if it does better on your labels."),
      h(".tools", retrain, rollBack),
      outcome,
      h(".scrolls", versions),
    ),
  );
  const body = h(
    ".columns.with-mentions",
    questions.element,
    h(".stack", card("Can the shares be trusted?", "", check), teaching),
  );
  return {
    element: h("", pageHead("Review", "Your labels check the model, and teach it your subject."), body),
    refresh: () => Promise.all([questions.refill(), showModel()]),
    press: questions.press,
  };
}
