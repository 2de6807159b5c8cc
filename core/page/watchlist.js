// The watch list's editor.
import { get, post } from "page/api.js";
import { card, debounced, empty, fill, h, pageHead, segments, toast, turns } from "page/dom.js";
import { capital, number, plural } from "page/format.js";
import { tweetItem } from "page/mentions.js";

const lines = (field) =>
  field.value
    .split(/\n|,\s/)
    .map((term) => term.trim())
    .filter(Boolean);
const summary = ({ query, terms = [], exclude = [] }) =>
  (query ?? terms.join(", ")) + (exclude.length ? ` · but not ${exclude.join(", ")}` : "");
const labelled = (name, field, hint) => h("label", name, field, hint && h("span.note", hint));

function previewOf({ read, matches, tweets }) {
  if (!read) return empty("Nothing to try it on yet", h("p", "The preview fills once tweets have arrived."));
  return [
    h("p.count", h("strong", number(matches)), ` of the latest ${plural(read, "stored tweet")} match`),
    h(
      "ul.tweets",
      tweets.map((tweet) => tweetItem(tweet)),
    ),
  ];
}

function editor(was, topic, saved) {
  let kind = topic.query ? "query" : "terms";
  let [seen, saving] = [was && topic, false];
  const turn = turns();
  const name = h("input", { required: true, maxlength: 64, value: was, autocomplete: "off" });
  const area = (text, rows, placeholder) => h("textarea", { rows, placeholder, spellcheck: "false" }, text);
  const terms = area(topic.terms?.join("\n"), 4, "ford\n#FordRecall\n@FordService");
  const query = area(topic.query, 4, 'ford AND (recall* OR brakes) NOT "harrison ford"');
  const exclude = area(topic.exclude?.join("\n"), 2, "harrison ford");
  const [kinds, chosen, problem, matches] = [h(""), h(""), h("p.problem", { role: "alert" }), h(".scrolls")];
  const conflict = h("", { hidden: true });
  const written = () => ({
    ...(kind === "query" ? { query: query.value } : { terms: lines(terms) }),
    exclude: lines(exclude),
  });

  async function preview() {
    const current = turn();
    const blank = !(kind === "query" ? query : terms).value.trim();
    const answer = blank ? {} : await post("preview", written()).catch((error) => ({ error }));
    if (!current()) return;
    fill(problem, answer.error && capital(answer.error.message));
    fill(
      matches,
      answer.tweets
        ? previewOf(answer)
        : empty("See what it matches", h("p", "Recent tweets appear here as you type.")),
    );
  }

  function chooseKind(value) {
    kind = value;
    fill(
      kinds,
      segments(
        "Match by",
        [
          ["terms", "A list of terms"],
          ["query", "A query"],
        ],
        kind,
        chooseKind,
      ),
    );
    fill(
      chosen,
      kind === "query"
        ? labelled("Query", query, 'AND, OR, NOT, (brackets), "phrases", and * at the end of a word')
        : labelled("Terms", terms, "One on each line. A tweet needs any one of them."),
    );
    preview();
  }

  /** What was typed stays. Saving again goes over the other person's version, which has now been seen. */
  function showConflict(theirs) {
    seen = theirs;
    const said = h(
      "p.problem",
      { role: "alert" },
      h("strong", "Not saved. "),
      theirs
        ? [
            "Someone else has just changed this topic to: ",
            h("strong", h("bdi", summary(theirs))),
            ". Add what you want of theirs, and save again.",
          ]
        : "Someone else has just renamed or removed this topic. Save again to add yours as a new one.",
    );
    fill(conflict, said).hidden = false;
  }

  async function save(definition) {
    if (saving) return;
    saving = true;
    try {
      const outcome = await post("watchlist", { was, seen, name: name.value.trim(), topic: definition });
      if (!outcome.saved) return showConflict(outcome.theirs);
      toast(definition ? "Saved." : "Removed.");
      await saved();
    } catch (error) {
      fill(problem, capital(error.message));
    } finally {
      saving = false;
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    save(written());
  };
  const remove = () => confirm(`Stop watching ${was}?`) && save(null);
  const form = h(
    "form.fields",
    { onsubmit, oninput: debounced(preview) },
    labelled("Name", name),
    kinds,
    chosen,
    labelled("Leave out", exclude, "Tweets with any of these do not count."),
    problem,
    conflict,
    h(
      ".tools",
      h("button.primary", "Save topic"),
      h("button", { type: "button", onclick: saved }, "Cancel"),
      was && h("button.quiet.apart", { type: "button", onclick: remove }, "Remove"),
    ),
  );
  chooseKind(kind);
  return h(".columns.even", card(was ? "Edit topic" : "New topic", "", form), card("Preview", "", matches));
}

export function watchListPage(changed) {
  const body = h("");
  let [editing, listed] = [false, ""];
  const close = () => {
    [editing, listed] = [false, ""];
    return changed();
  };
  const edit = (name, topic) => {
    add.hidden = editing = true;
    fill(body, editor(name, topic, close))
      .querySelector("input")
      .focus();
  };
  const add = h("button.primary", { hidden: true, onclick: () => edit(null, {}) }, "Add a topic");
  async function refresh() {
    const pairs = await get("watchlist");
    if (editing || listed === JSON.stringify(pairs)) return;
    listed = JSON.stringify(pairs);
    const topics = pairs.map(([name, topic]) =>
      h(
        "li",
        h("", h("strong", h("bdi", name)), h("p.note", summary(topic))),
        h("button", { onclick: () => edit(name, topic), "aria-label": `Edit ${name}` }, "Edit"),
      ),
    );
    add.hidden = false;
    const none = empty(
      "You are not watching anything yet",
      h("p", "Start with your own brand, then add its rivals to see your share of voice."),
    );
    fill(body, card(plural(topics.length, "topic"), "", topics.length ? h("ul.rows", topics) : none));
  }
  return {
    refresh,
    element: h("", pageHead("Watch list", "Every worker follows this list.", add), body),
  };
}
