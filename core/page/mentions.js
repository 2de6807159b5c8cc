// The tweets behind a figure.
import { address, change, chosenSpan, NO_THEME } from "page/address.js";
import { card, debounced, empty, fill, h, segments, toast, told, turns } from "page/dom.js";
import { capital, clock, LABELS, moment, number, percent, plural, stretch, topicName } from "page/format.js";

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

/** How much of its list these tweets are, such as "40 of 127", or nothing if they are all of it. */
function partOf(query, { kept, total, matches }, count) {
  const of = (part, all) => (part < all ? `${number(part)} of ${number(all)}` : "");
  if (kept === total) return "";
  if (!(query.theme || query.search || query.author)) return of(count, total);
  return matches === undefined ? `${number(count)} found in ${of(kept, total)}` : of(count, matches);
}

/** `showNewer` is called when the reader asks for the tweets that have come since the list was loaded. */
export function mentionsPanel(source, name, showNewer) {
  const [turn, countTurn] = [turns(), turns()];
  let isEmpty, exported;
  const search = h("input", {
    type: "search",
    placeholder: "Search these tweets",
    "aria-label": "Search these tweets",
    // A search is one step for Back, however many pauses it was typed with.
    oninput: debounced(
      () =>
        element.isConnected &&
        change({ search: search.value.trim() }, Boolean(address().search && search.value.trim())),
    ),
  });
  const [filters, list, foot] = [h(".filters"), h("ul.tweets"), h(".more", { "aria-live": "polite" })];
  const [size, why] = [h("strong.size"), h("span.note")];
  const newer = h("button.quiet", { hidden: true, onclick: showNewer }, "Show newer");
  const download = h("button", { onclick: told(() => exported()) }, "Export CSV");
  const scroller = h(".scrolls", list, foot);
  const element = card(
    ["Tweets ", h("span.note", name === "all" ? "by their tone" : "by sentiment toward this topic")],
    h(".tools", newer, download),
    search,
    filters,
    h("p.listed", { "aria-live": "polite" }, size, why),
    scroller,
  );
  element.classList.add("mentions");

  function drawFilters(query) {
    const chip = (text, undo) =>
      h(
        "button.chip.chosen",
        { onclick: () => change(undo), title: "Remove this filter" },
        h("bdi", text),
        " ✕",
      );
    const labels = [["", "All"], ...LABELS.map((label) => [label, capital(label)])];
    if (search.value.trim() !== query.search) search.value = query.search;
    fill(
      filters,
      segments("Label", labels, query.label, (label) => change({ label })),
      query.label === "flood" && chip("In a flood", { label: "" }),
      chosenSpan() && chip(stretch(query.start, query.end), { from: "", to: "" }),
      query.theme && chip(address().phrase ?? query.theme, NO_THEME),
      query.author && chip(query.author, { author: "" }),
      query.search && h("span.on-paper", `Search: ${query.search}`),
    );
  }

  /** A search reads back through the tweets a stretch at a time, until it has a screenful. */
  async function extend(current, query, before, fresh) {
    for (let found = 0; found < SCREENFUL && before !== null; fresh = false) {
      const page = await source.tweets({ ...query, before });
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
      { "data-key": "more", onclick: told(() => extend(turn(), query, before, false)) },
      "Show more",
    );
    const none = empty("No tweets here", h("p", "Try another filter, or a longer period."));
    fill(foot, before !== null ? more : !list.children.length && none);
  }

  /** The list can be exported once it is counted, so that the file can say whether it is a sample. */
  async function tally(current, query, extent) {
    let [count, before] = [0, ""];
    while (before !== null) {
      const found = await source.count({ ...query, before });
      if (!(current() && element.isConnected)) return;
      [count, before] = [count + found.count, found.next];
      fill(size, `Counting: ${number(count)} so far`);
    }
    const part = partOf(query, extent, count);
    const file = [topicName(name), query.label, part, clock.zone].filter(Boolean).join(" ");
    fill(size, part ? `${part} tweets` : plural(count, "tweet"));
    fill(why, part && source.whyPartial(extent, query));
    fill(download, part ? `Export CSV (${number(count)})` : "Export CSV");
    [download.disabled, isEmpty] = [false, !extent.kept];
    exported = () =>
      source.exportCsv(query, `${file.replace(/[^\p{L}\p{N},+]+/gu, "-").replaceAll(",", "")}.csv`, part);
  }

  async function load(asked) {
    const [current, counting] = [turn(), countTurn()];
    [newer.hidden, download.disabled, isEmpty, scroller.scrollTop] = [true, true, false, 0];
    fill(size, "Counting…");
    fill(why);
    list.ariaBusy = "true";
    drawFilters(asked);
    function fail(error) {
      if (!counting()) return;
      for (const part of [list, size]) fill(part);
      fill(foot, h("p.problem", capital(error.message)));
    }
    try {
      const extent = await source.extent(asked);
      const query = { ...asked, under: extent.under };
      tally(counting, query, extent).catch(fail);
      await extend(current, query, "", true);
    } catch (error) {
      fail(error);
    }
    if (counting()) list.ariaBusy = null;
  }

  /** The list never moves under the reader, unless it has nothing to read. */
  function offerNewer() {
    if (isEmpty) showNewer();
    else newer.hidden = false;
  }

  /** On a narrow screen the list is far below what was tapped. */
  function reveal() {
    const { top, bottom } = element.getBoundingClientRect();
    if ((top > innerHeight / 2 && getComputedStyle(element).position !== "sticky") || bottom < 0)
      element.scrollIntoView();
  }
  return { element, load, offerNewer, reveal };
}
