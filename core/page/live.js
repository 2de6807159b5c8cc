// The live page: which view the address asks for, kept up to date.
import { get, liveSource, post, SignedOut } from "page/api.js";
import { classifyPage } from "page/classify.js";
import { byId, card, currentRoute, empty, fill, h, link, pageHead, told, turns } from "page/dom.js";
import { clock, moment, topicName } from "page/format.js";
import { overviewView } from "page/overview.js";
import { rangeInAddress, rangePicker, resolveRange, showRange } from "page/range.js";
import { reviewPage } from "page/review.js";
import { linkedFilter, topicView } from "page/topic.js";
import { watchListPage } from "page/watchlist.js";

const REFRESH_MS = 3000;
const EMPTY_REFRESH_MS = 500; // until the first tweet
const QUIET_SECONDS = 60;
const source = liveSource(rangeInAddress, (start, end) => showRange({ start, end }));
const refreshTurn = turns();
let page, refreshTimer;

function firstSteps(state) {
  const step = (title, ...how) => h("li", h("strong", title), h("p.note", ...how));
  return h(
    "section.card.welcome",
    empty("Waiting for the first tweets", h("p", "This page fills by itself as they arrive.")),
    h(
      "ol",
      step(
        state.names.length ? "Your topics are set" : "Say what to watch",
        "Your brand and its rivals go in the ",
        h("a", { href: link("watchlist") }, "watch list"),
        ".",
      ),
      step("Start a worker", h("code", "skipstream worker"), " labels each tweet."),
      step(
        "Send tweets",
        h("code", "skipstream ingest bluesky"),
        " reads a live feed, and ",
        h("code", "skipstream replay FILE"),
        " a file.",
      ),
    ),
  );
}

function chartPage(view, name) {
  const picker = rangePicker();
  const head = pageHead(name ? topicName(name) : "Overview", "", picker.element);
  const notice = h("");
  view.element.hidden = true;
  async function refresh(state, current) {
    const range = resolveRange(state);
    fill(head.querySelector(".note"), `${picker.show(range)} · ${clock.zone}`);
    const period =
      state.span &&
      (await get("overview", {
        start: range.start,
        end: range.end,
        zone: clock.zone,
        ...(name && { topic: name }),
      }));
    if (!current()) return;
    const unwatched = name && name !== "all" && !state.names.includes(name);
    view.element.hidden = !period;
    if (!period) return notice.firstChild ?? fill(notice, firstSteps(state));
    fill(
      notice,
      unwatched && h("p.banner", "This topic is not on the watch list, so it gets no new tweets."),
    );
    view.update(period);
  }
  return { element: h("", head, notice, view.element), refresh, charts: true };
}

function signInPage() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    post("sign-in", { token: token.value }).then(open, (error) => fill(problem, error.message));
  };
  const form = h(
    "form.fields",
    { onsubmit },
    h(
      "label",
      "Access token",
      token,
      h("span.note", "Whoever runs this dashboard has it. It is in the link that the command prints."),
    ),
    problem,
    h("button.primary", "Sign in"),
  );
  return { element: h(".welcome", card("Sign in", "", form)) };
}

/** Loading the page again leaves nothing of it on the screen. */
const signOut = told(async () => {
  await post("sign-out");
  location.reload();
});

function drawNav({ names, now, span, problem }) {
  const { path, values } = currentRoute();
  const item = (text, href, current) =>
    h(
      "a",
      { href, "aria-current": current ? "page" : null, "data-key": `nav/${href.split("?")[0]}/${text}` },
      h("bdi", text),
    );
  const topics = [...names, "all"].map((name) =>
    item(topicName(name), source.topicLink(name), path === "topic" && values.name === name),
  );
  const tools = [
    ["Watch list", "watchlist"],
    ["Review", "review"],
    ["Try a text", "try"],
  ].map(([text, to]) => item(text, link(to), path === to));
  const scrolled = byId("nav").querySelector(".names")?.scrollTop ?? 0;
  fill(
    byId("nav"),
    item("Overview", link("", rangeInAddress()), !path),
    h("h2", "Topics"),
    h(".names", topics),
    h("h2", "Tools"),
    tools,
  );
  byId("nav").querySelector(".names")?.scrollTo(0, scrolled);
  const flowing = !problem && span?.[1] > now - QUIET_SECONDS;
  fill(
    byId("status"),
    h(flowing ? "i.dot.on" : "i.dot"),
    flowing ? "Live" : span ? `Last tweet ${moment(span[1])}` : "No tweets yet",
    h("button.quiet", { onclick: signOut, "data-key": "sign-out" }, "Sign out"),
  );
}

function warn(message) {
  byId("banner").hidden = !message;
  if (byId("banner").textContent !== message) byId("banner").textContent = message;
}

async function dropDeleted() {
  const listed = [...document.querySelectorAll(".tweet")].slice(0, 500);
  const posts = listed.map((item) => JSON.parse(item.getAttribute("data-ids") ?? ""));
  const gone = posts.length ? await post("deleted", posts) : [];
  for (const [index, item] of listed.entries()) if (gone.includes(posts[index].id)) item.remove();
}

async function refresh() {
  clearTimeout(refreshTimer);
  const current = refreshTurn();
  let wait = REFRESH_MS;
  try {
    const state = await get("state");
    if (!current()) return;
    if (!state.span && page.charts) wait = EMPTY_REFRESH_MS;
    drawNav(state);
    await page.refresh?.(state, current);
    await dropDeleted();
    warn(state.problem);
  } catch (error) {
    if (error instanceof SignedOut) {
      page = signInPage();
      fill(byId("nav"));
      fill(byId("status"));
      return fill(byId("main"), page.element).querySelector("input").focus();
    }
    warn(error.message);
  }
  if (current()) refreshTimer = setTimeout(() => document.hidden || refresh(), wait);
}

function open() {
  const { path, values } = currentRoute();
  const tool = new Map([
    ["watchlist", () => watchListPage(refresh)],
    ["review", reviewPage],
    ["try", classifyPage],
  ]).get(path);
  const name = path === "topic" ? values.name : null;
  const view = tool ? null : name ? topicView(source, name) : overviewView(source);
  view?.choose?.(linkedFilter(values));
  page = tool ? tool() : chartPage(view, name);
  for (const plot of document.querySelectorAll(".plot")) Plotly.purge(plot);
  fill(byId("main"), page.element);
  document.title = `${byId("main").querySelector("h1")?.textContent} · skipstream`;
  refresh();
}

addEventListener("hashchange", () => {
  open();
  scrollTo(0, 0);
  byId("main").focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat))
    page.press?.(event.key.toLowerCase());
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
open();
