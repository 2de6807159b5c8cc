// The live page: which view the address asks for, kept up to date.
import { address, expandAlertLink, openTopic, pageLink, topicLink } from "page/address.js";
import { get, liveSource, post, SignedOut, saveReport, Unreachable } from "page/api.js";
import { classifyPage } from "page/classify.js";
import { byId, card, currentRoute, empty, fill, h, pageHead, toast, told, turns } from "page/dom.js";
import { clock, DAY, fullDate, moment, percent, plural, topicName } from "page/format.js";
import { overviewView } from "page/overview.js";
import { languagePicker, rangePicker, resolveRange, showRange } from "page/range.js";
import { reviewPage } from "page/review.js";
import { topicView } from "page/topic.js";
import { watchListPage } from "page/watchlist.js";

const REFRESH_MS = 3000;
const EMPTY_REFRESH_MS = 500; // until the first tweet
const QUIET_SECONDS = 60;
const PATIENCE_MS = 8000; // after which a server that hangs counts as gone
const LANGUAGES_KEPT_MS = 60000;
const source = liveSource((start, end) => showRange({ start, end }));
const refreshTurn = turns();
let page, route, refreshTimer, heard;
let languages = { codes: [], time: 0 };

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
        h("a", { href: pageLink("watchlist") }, "watch list"),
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

async function storedLanguages() {
  if (Date.now() - languages.time > (languages.codes.length ? LANGUAGES_KEPT_MS : 0))
    languages = { codes: await get("languages"), time: Date.now() };
  return languages.codes;
}

function notices(state, name, range, lang) {
  const { history } = state;
  const isFilling = history && (!name || history.topics.includes(name));
  const toNow = h(
    "button.quiet",
    { onclick: () => showRange({ last: address().last }), "data-key": "now" },
    "Back to now",
  );
  return [
    !range.isFollowing && ["This is a past period, so new tweets and alerts are not shown.", toNow],
    name &&
      name !== "all" &&
      !state.names.includes(name) &&
      "This topic is not on the watch list, so it gets no new tweets.",
    isFilling &&
      `Still counting earlier tweets for ${history.topics.join(", ")}: ${percent(history.done)} done.`,
    lang &&
      "In one language, only stored tweets are counted. On a busy stream, All tweets is scaled up from its sample.",
  ].map((said) => said && h("p.banner", said));
}

function chartPage(view, name) {
  const [picker, language, notice] = [rangePicker(), languagePicker(), h("")];
  let range, period, asked;
  const onclick = told(async () => {
    report.disabled = true;
    toast("Making the report…");
    const file = `Report ${fullDate(range.start)} to ${fullDate(range.end - 1)}.html`;
    await saveReport(range, file).finally(() => (report.disabled = false));
  });
  const report = h("button", { onclick, hidden: true }, "Save report");
  const tools = h(".pickers", language.element, picker.element, report);
  const head = pageHead(name ? topicName(name) : "Overview", "", tools);
  const askedFor = () => ["last", "start", "end", "step", "lang"].map((key) => address()[key]).join();
  view.element.hidden = language.element.hidden = true;

  async function refresh(state, current) {
    const lang = language.show(await storedLanguages());
    const own = resolveRange(state);
    clock.withYears = own.end - own.start > 300 * DAY;
    fill(head.querySelector(".note"), `${picker.show(own)} · ${clock.zone}`);
    const step = Math.floor(Number(address().step)) || 0;
    const question = {
      start: own.start,
      end: own.end,
      zone: clock.zone,
      lang,
      step,
      ...(name && { topic: name }),
    };
    const answer = state.span && (await get("overview", question));
    if (!current()) return;
    view.element.hidden = report.hidden = !answer;
    if (!answer) return notice.firstChild ?? fill(notice, firstSteps(state));
    [range, asked] = [own, askedFor()];
    period = { ...answer, lang, isFollowing: own.isFollowing, waiting: own.isFollowing ? state.waiting : 0 };
    fill(notice, notices(state, name, range, lang));
    view.update(period);
  }

  /** A new filter applies to the figures that are on the screen, and a new period needs new ones. */
  const follow = () => (period && asked === askedFor() ? view.update(period) : poll());
  return { element: h("", head, notice, view.element), refresh, follow, charts: true };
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

function drawNav({ names }) {
  const { path } = currentRoute();
  const item = (text, href, current) =>
    h(
      "a",
      { href, "aria-current": current ? "page" : null, "data-key": `nav/${href.split("?")[0]}/${text}` },
      h("bdi", text),
    );
  const topics = [...names, "all"].map((name) =>
    item(topicName(name), topicLink(name), openTopic() === name),
  );
  const tools = [
    ["Watch list", "watchlist"],
    ["Review", "review"],
    ["Try a text", "try"],
  ].map(([text, to]) => item(text, pageLink(to), path === to));
  const scrolled = byId("nav").querySelector(".names")?.scrollTop ?? 0;
  fill(
    byId("nav"),
    item("Overview", pageLink(""), !path),
    h("h2", "Topics"),
    h(".names", topics),
    h("h2", "Tools"),
    tools,
  );
  byId("nav").querySelector(".names")?.scrollTo(0, scrolled);
}

/** Without a `state` the server did not answer. */
function statusOf(state) {
  if (!state) return "Not connected";
  if (state.problem || state.waiting) return "Behind";
  if (!state.span) return "No tweets yet";
  if (state.span[1] <= state.now - QUIET_SECONDS) return `Last tweet ${moment(state.span[1])}`;
  return page.charts && !resolveRange(state).isFollowing ? "Past period" : "Live";
}

function drawStatus(state) {
  const status = statusOf(state);
  const leave = h("button.quiet", { onclick: signOut, "data-key": "sign-out" }, "Sign out");
  fill(byId("status"), h(status === "Live" ? "i.dot.on" : "i.dot"), status, leave);
}

const backlog = ({ waiting }) =>
  waiting
    ? `No worker is keeping up. The figures and alerts leave out ${plural(waiting, "waiting tweet")}.`
    : "";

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

async function poll() {
  clearTimeout(refreshTimer);
  const current = refreshTurn();
  let wait = REFRESH_MS;
  try {
    const state = await get("state", {}, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!current()) return;
    if (!state.span && page.charts) wait = EMPTY_REFRESH_MS;
    heard = state.now;
    drawNav(state);
    drawStatus(state);
    if (state.problem || state.waiting) warn(state.problem || backlog(state));
    await page.refresh?.(state, current);
    await dropDeleted();
    warn(state.problem || backlog(state));
  } catch (error) {
    if (error instanceof SignedOut) {
      [page, route] = [signInPage(), undefined];
      fill(byId("nav"));
      fill(byId("status"));
      return fill(byId("main"), page.element).querySelector("input").focus();
    }
    const isGone = error instanceof Unreachable;
    if (isGone) drawStatus(null);
    warn(isGone && heard ? `${error.message} This page is as it was on ${moment(heard)}.` : error.message);
  }
  if (current()) refreshTimer = setTimeout(() => document.hidden || poll(), wait);
}

function open() {
  const [{ path }, name] = [currentRoute(), openTopic()];
  route = `${path}/${name}`;
  const tool = new Map([
    ["watchlist", () => watchListPage(poll)],
    ["review", reviewPage],
    ["try", classifyPage],
  ]).get(path);
  const view = tool ? null : name ? topicView(source, name) : overviewView(source);
  page = tool ? tool() : chartPage(view, name);
  for (const plot of document.querySelectorAll(".plot")) Plotly.purge(plot);
  fill(byId("main"), page.element);
  document.title = `${byId("main").querySelector("h1")?.textContent} · skipstream`;
  poll();
}

addEventListener("hashchange", () => {
  expandAlertLink(true);
  if (route === `${currentRoute().path}/${openTopic()}`) return page.follow?.();
  open();
  scrollTo(0, 0);
  byId("main").focus({ preventScroll: true });
});
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat))
    page.press?.(event.key.toLowerCase());
});
document.addEventListener("visibilitychange", () => document.hidden || poll());
expandAlertLink(true);
open();
