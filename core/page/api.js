// The live page's questions to its server.
import { pageLink } from "page/address.js";
import { h, save } from "page/dom.js";
import { clock, DRAWS } from "page/format.js";

export class SignedOut extends Error {}
export class Unreachable extends Error {}

const address = (path, values) => `api/${path}?${new URLSearchParams(values)}`;

async function responseOf(url, settings) {
  const response = await fetch(url, settings).catch(() => {
    throw new Unreachable("The dashboard's server does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  if (!error) throw new Unreachable("The dashboard's server does not answer."); // a proxy spoke for it
  throw new (response.status === 401 ? SignedOut : Error)(error);
}

const answerOf = async (url, settings) => (await responseOf(url, settings)).json();
export const get = (path, values = {}, settings = {}) => answerOf(address(path, values), settings);
export const post = (path, body = {}) =>
  answerOf(`api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export async function saveReport({ start, end }, file) {
  save(await (await responseOf(address("report.html", { start, end, zone: clock.zone }))).blob(), file);
}

function whyPartial({ under }, { topic }) {
  if (under < DRAWS) return "A busy stream keeps only some of its tweets. This is an even sample.";
  const gone = "were deleted, or dropped to save room.";
  return topic === "all"
    ? `The others were outside your topics on a busy stream, or ${gone}`
    : `The others ${gone}`;
}

/** What the shared views need. */
export const liveSource = (zoom) => ({
  live: true,
  zoom,
  noTopics: () => [
    h("p", "A topic is a brand, a product or a rival that you follow."),
    h("a.button.primary", { href: pageLink("watchlist") }, "Add a topic"),
  ],
  whyPartial,
  extent: (query) => get("extent", query),
  count: (query) => get("count", query),
  themes: (query) => get("themes", query),
  authors: (query) => get("authors", query),
  tweets: (query) => get("tweets", query),
  rising: (period) => get("rising", period),
  watch: (name, query) => post("watchlist", { name: [...name].slice(0, 64).join(""), topic: { query } }),
  correct: (tweet, label, name) => post("feedback", { ...tweet, label, topic: name === "all" ? null : name }),
  exportCsv: (query, file, part) => save(address("tweets.csv", { ...query, part, zone: clock.zone }), file),
});
