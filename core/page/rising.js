// Hashtags and phrases that are growing, and that no topic watches.
import { topicLink } from "page/address.js";
import { card, fill, h, toast, told, turns } from "page/dom.js";
import { moment, number, percent, stretch } from "page/format.js";

const KEPT_MS = 15000; // finding them reads thousands of tweets, so not at every refresh

export function risingCard(source) {
  const [note, list, method] = [h("span.note"), h(""), h("p.note")];
  const element = card("Rising", note, list, method);
  const turn = turns();
  let asked = { key: "", time: 0 };
  element.classList.add("rising");
  element.hidden = true;

  function row({ phrase, query, share, before, before_from, before_to }, { since, until }) {
    const watch = told(async () => {
      await source.watch(phrase, query);
      toast(`Watching ${phrase}.`);
      item.remove();
      asked.key = "";
    });
    const href = topicLink("all", { from: since, to: until, search: query });
    const was = `${before ? percent(before) : "none"} on ${stretch(before_from, before_to)}`;
    const item = h(
      "li",
      h(
        "",
        h("a", { href, "data-key": `rising/${phrase}` }, h("strong", h("bdi", phrase))),
        h("p.note", `${percent(share)} of tweets, up from ${was}`),
      ),
      source.watch &&
        h(
          "button",
          { onclick: watch, "aria-label": `Watch ${phrase}`, "data-key": `watch/${phrase}` },
          "Watch",
        ),
    );
    return item;
  }

  const update = told(async ({ edges, isFollowing, topics, lang }) => {
    const [start, end] = [edges[0], edges.at(-1)];
    const when = isFollowing ? Math.round(Math.log2(end - start)) : [start, end];
    const key = JSON.stringify([when, lang, topics.map((topic) => topic.name)]);
    if (key === asked.key && Date.now() - asked.time < KEPT_MS) return;
    asked = { key, time: Date.now() };
    const current = turn();
    const found = await source.rising({ start, end });
    if (!current()) return;
    const rows = found.phrases.map((each) => row(each, found));
    element.hidden = !(rows.length || (source.live && found.read));
    fill(note, `since ${moment(found.since)}`, lang && ", in all languages");
    fill(list, rows.length ? h("ul.rows", rows) : h("p", "Nothing is rising outside your topics."));
    fill(
      method,
      found.read < found.total &&
        `From a random sample of ${number(found.read)} of ${number(found.total)} tweets. `,
      "Copies of a text count once, and an account at most twice.",
    );
  });
  return { element, update };
}
