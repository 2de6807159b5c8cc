// The tweets behind a figure.
import { card, debounced, empty, fill, h, segments, toast, told, turns } from "page/dom.js";
import { capital, LABELS, moment, percent, stretch } from "page/format.js";

const SCREENFUL = 20;

/** The text, with the words that moved its label marked. */
export function markedText({ text, label, words = {} }) {
  const piece = (word) => {
    if (!Object.hasOwn(words, word)) return word;
    const toward = words[word] > 0;
    return h(
      toward ? `mark.${label}` : "mark.against",
      { title: `${toward ? "Toward" : "Away from"} ${label}` },
      word,
    );
  };
  return h("p.text", { dir: "auto" }, text.split(/(\s+)/).map(piece));
}

export const labelTag = (label, ...more) =>
  h(`span.tag.${label ?? "skipped"}`, label ? capital(label) : "Not labelled", ...more);

/** What says whether a post has been deleted: its own id, its original's and its account's. */
export const idsOf = ({ id, retweet_of, author_id }) => ({ id, retweet_of, author_id });

function byline({ author, url }) {
  const settings = { href: url, target: "_blank", rel: "noopener noreferrer" };
  const original = url?.startsWith("https://") && h("a", settings, `Open on ${new URL(url).hostname}`);
  return (author || original) && h(".byline", author && h("bdi", { title: author }, author), original);
}

export function tweetItem(tweet, correct, name = "all") {
  const toward = name === "all" ? "" : ` toward ${name}`;
  const element = h("li.tweet", { "data-ids": JSON.stringify(idsOf(tweet)) });
  const button = (label) =>
    h(
      "button",
      {
        "data-key": `correct/${label}`,
        "aria-label": `Mark as ${label}`,
        "aria-pressed": tweet.corrected === label,
        title: `Mark as ${label}${toward}`,
        onclick: told(async () => {
          const corrected = tweet.corrected === label ? null : label;
          await correct(tweet, corrected, name);
          tweet.corrected = corrected;
          toast(
            corrected
              ? `Marked as ${label}${toward}. The next retraining learns from it.`
              : "Your label was taken back.",
          );
          draw();
        }),
      },
      { negative: "−", neutral: "○", positive: "+" }[label],
    );
  const draw = () =>
    fill(
      element,
      byline(tweet),
      markedText(tweet),
      h(
        ".about",
        labelTag(
          tweet.label,
          tweet.confidence > 0 &&
            h("span.note", { title: "The model's confidence" }, ` ${percent(tweet.confidence)}`),
        ),
        tweet.corrected || tweet.reviewed
          ? h("span.note", tweet.corrected ? `You: ${tweet.corrected}` : `Review: ${tweet.reviewed}`)
          : tweet.time > 0 && h("time.note", moment(tweet.time)),
        correct &&
          tweet.label &&
          h(".correct", { role: "group", "aria-label": "Correct the label" }, LABELS.map(button)),
      ),
    );
  return draw();
}

export function mentionsPanel(source, name, filter, choose) {
  const turn = turns();
  let range, counted;
  const search = h("input", {
    type: "search",
    placeholder: "Search these tweets",
    "aria-label": "Search these tweets",
    oninput: debounced(() => choose({ search: search.value.trim() })),
  });
  const [filters, list, foot] = [h(".filters"), h("ul.tweets"), h(".more", { "aria-live": "polite" })];
  const newer = h("button.quiet", { hidden: true, onclick: () => load(range) }, "Show newer");
  const asked = () => {
    const [start, end] = range();
    return {
      topic: name,
      start,
      end,
      label: filter.label,
      theme: filter.theme?.query ?? "",
      search: filter.search,
      author: filter.author,
    };
  };
  const download = h("button", { onclick: told(() => source.exportCsv(asked())) }, "Export CSV");
  const scroller = h(".scrolls", list, foot);
  const element = card(
    ["Tweets ", h("span.note", name === "all" ? "by their tone" : "by sentiment toward this topic")],
    h(".tools", newer, download),
    search,
    filters,
    scroller,
  );
  element.classList.add("mentions");

  function drawFilters() {
    const chip = (text, change) =>
      h(
        "button.chip.chosen",
        { onclick: () => choose(change), title: "Remove this filter" },
        h("bdi", text),
        " ✕",
      );
    const labels = [["", "All"], ...LABELS.map((label) => [label, capital(label)])];
    fill(
      filters,
      segments("Label", labels, filter.label, (label) => choose({ label })),
      filter.span && chip(stretch(...filter.span), { span: null }),
      filter.theme && chip(filter.theme.phrase, { theme: null }),
      filter.author && chip(filter.author, { author: "" }),
    );
  }

  /** A search reads back through the tweets a stretch at a time, until it has a screenful. */
  async function extend(current, query, before, fresh) {
    for (let found = 0; found < SCREENFUL && before !== null; fresh = false) {
      let page;
      try {
        page = await source.tweets({ ...query, before });
      } catch (error) {
        if (!current()) return;
        if (fresh) fill(list);
        return fill(foot, h("p.problem", error.message));
      }
      if (!current()) return;
      if (fresh) fill(list);
      list.append(...page.tweets.map((tweet) => tweetItem(tweet, source.correct, name)));
      found += page.tweets.length;
      before = page.next;
      if (before !== null) fill(foot, h("p.note", `Searched back to ${moment(page.reached)}…`));
      if (!element.isConnected) return;
    }
    const more = h(
      "button",
      { "data-key": "more", onclick: () => extend(turn(), query, before, false) },
      "Show more",
    );
    const none = empty("No tweets here", h("p", "Try another filter, or a longer period."));
    fill(foot, before !== null ? more : !list.children.length && none, h("p.note", source.kept(name)));
  }

  function load(latestRange, reveal) {
    range = latestRange;
    newer.hidden = true;
    scroller.scrollTop = 0;
    drawFilters();
    if (reveal && element.getBoundingClientRect().top > innerHeight - 100)
      element.scrollIntoView({ behavior: "smooth" });
    extend(turn(), asked(), "", true);
  }

  /** The list never moves under the reader: newer tweets are offered. */
  function refresh(latestRange, count) {
    if (!range || !(list.children.length || filter.search || filter.theme)) load(latestRange);
    else if (count !== counted && !filter.span) newer.hidden = false;
    counted = count;
  }
  return { element, load, refresh };
}
