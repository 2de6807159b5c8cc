// Elements are built from nodes and strings, never from markup, so a tweet or a name can only be text.

/** `h("a.quiet", {href, onclick}, "text", child)`. Children that are null or false are left out. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const settings = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(settings)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. The keyboard's focus returns to the child with the same `data-key`. */
export function fill(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

/** One of the elements that page.html always has. */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

export function card(title, note, ...children) {
  const head = h(".card-head", h("h2", title), typeof note === "string" ? h("span.note", note) : note);
  return h("section.card", head, ...children);
}

export const empty = (title, ...children) => h(".empty", h("strong", title), ...children);

export const pageHead = (title, note, ...tools) =>
  h("header.page-head", h("", h("h1", h("bdi", title)), h("p.note", note)), ...tools);

/** Buttons of which one is pressed. `choices` are pairs of a value and its name. */
export function segments(name, choices, chosen, choose) {
  const button = ([value, text]) =>
    h(
      "button",
      {
        type: "button",
        "aria-pressed": value === chosen,
        "data-key": `${name}/${value}`,
        onclick: () => choose(value),
      },
      text,
    );
  return h(".segments", { role: "group", "aria-label": name }, choices.map(button));
}

/** A list to choose from. `show` leaves it alone while nothing has changed, so that an open one stays open. */
export function dropdown(name, choose) {
  const element = h("select", { "aria-label": name, onchange: () => choose(element.value) });
  let shown;
  function show(choices, chosen) {
    const latest = JSON.stringify(choices);
    if (latest !== shown)
      fill(
        element,
        choices.map(([value, text]) => h("option", { value }, text)),
      );
    shown = latest;
    if (element.value !== String(chosen)) element.value = chosen;
  }
  return { element, show };
}

/** Download an address or a Blob as a file of this name. */
export function save(content, download) {
  h("a", { href: content instanceof Blob ? URL.createObjectURL(content) : content, download }).click();
}

let toastTimer;
export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 5000);
}

/** A handler whose failure is shown to the reader. */
export const told = (action) => (event) =>
  Promise.resolve(action(event)).catch((error) => toast(error.message));

export function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 250);
  };
}

/** Gives a function that starts a turn, and returns the test of whether that turn is still the latest. */
export function turns() {
  let latest = 0;
  return () => {
    const own = ++latest;
    return () => own === latest;
  };
}

export const link = (path, values = {}) => `#/${path}?${new URLSearchParams(values)}`.replace(/\?$/, "");

export function currentRoute() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/) ?? [];
  return { path, values: Object.fromEntries(new URLSearchParams(query)) };
}

byId("skip").addEventListener("click", () => byId("main").focus());
