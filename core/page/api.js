// The live page's questions to its server.
import { h, link } from "page/dom.js";

export class SignedOut extends Error {}

const address = (path, values) => `api/${path}?${new URLSearchParams(values)}`;

async function answerOf(url, settings) {
  const response = await fetch(url, settings).catch(() => {
    throw new Error("The dashboard's server does not answer.");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw new (response.status === 401 ? SignedOut : Error)(
    answer.error ?? `The server answered ${response.status}.`,
  );
}

export const get = (path, values = {}) => answerOf(address(path, values));
export const post = (path, body = {}) =>
  answerOf(`api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

/** What the shared views need. `range()` is the part of the address that says which period is shown. */
export const liveSource = (range, zoom) => ({
  live: true,
  zoom,
  topicLink: (name, more) => link("topic", { name, ...range(), ...more }),
  noTopics: () => [
    h("p", "A topic is a brand, a product or a rival that you follow."),
    h("a.button.primary", { href: link("watchlist") }, "Add a topic"),
  ],
  kept: (name) => (name === "all" ? "Of tweets outside your topics, a busy stream keeps only a sample." : ""),
  themes: (topic, start, end) => get("themes", { topic, start, end }),
  authors: (topic, start, end) => get("authors", { topic, start, end }),
  tweets: (query) => get("tweets", query),
  correct: (tweet, label, name) => post("feedback", { ...tweet, label, topic: name === "all" ? null : name }),
  async exportCsv(query) {
    await get("tweets", query); // a mistake in the search is better shown than saved
    h("a", { href: address("tweets.csv", query), download: "tweets.csv" }).click();
  },
});
