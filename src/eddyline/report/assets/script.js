// A report arrives whole, and this only shows and hides its parts. The live page arrives empty,
// and this fills it with parts that the server renders from the same templates.
"use strict";

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const live = document.body.hasAttribute("data-live");
const filters = one("#filters");
const rows = () => all(".row:not([hidden])");
const place = () => location.hash.slice(1);
const REFRESH_MS = 5000;

let chosen = null; // the id of the incident on show
let offset = 0;
let lastJudged = null;
let toastTimer;

// Talking to the server. The token is kept by origin, so no other port or site is ever sent it.

async function request(path, method = "GET", body = undefined) {
  const headers = {
    Authorization: `Bearer ${localStorage.getItem("token")}`,
    "Content-Type": "application/json",
  };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server does not answer. What you see may be out of date.");
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.text();
}

const latest = {}; // for each part, its latest request, whose answer serves the earlier ones too
const filled = {}; // for each slot, its markup, so that an unchanged one keeps its scroll and focus

async function load(part, query) {
  let asked = (latest[part] = request(`parts/${part}?${new URLSearchParams(query)}`));
  let markup = await asked;
  while (asked !== latest[part]) markup = await (asked = latest[part]);
  const answer = Object.assign(document.createElement("template"), { innerHTML: markup });
  one("#problem").hidden = true;
  for (const { dataset, innerHTML } of answer.content.children) {
    if (filled[dataset.slot] === innerHTML) continue;
    const slot = document.getElementById(dataset.slot);
    const value = slot.value;
    slot.innerHTML = filled[dataset.slot] = innerHTML;
    if (value) slot.value = value;
  }
}

addEventListener("unhandledrejection", ({ reason }) => {
  Object.assign(one("#problem"), { hidden: false, textContent: reason.message });
});

// The list.

async function list() {
  const query = [...new FormData(filters)].filter(([, value]) => value);
  if (live) await load("list", [...query, ["offset", offset]]);
  else sift(Object.fromEntries(query));
  mark();
}

function sift({ text = "", kind, pile, severity = 0, order }) {
  const words = text.toLowerCase().split(/\s+/);
  const key = (row) => JSON.parse(row.dataset.orders)[order];
  for (const row of all(".row").sort((a, b) => key(a) - key(b))) {
    const facts = row.dataset;
    row.hidden = !(
      words.every((word) => facts.words.toLowerCase().includes(word)) &&
      [facts.kind, undefined].includes(kind) &&
      [facts.pile, "all"].includes(pile) &&
      +facts.severity >= +severity
    );
    one("#rows").append(row);
  }
  one("#none").hidden = rows().length > 0;
}

function mark() {
  for (const row of all(".row")) row.ariaCurrent = row.dataset.id === chosen ? "true" : null;
  const { first, last } = one("#detail .incident:not([hidden])")?.dataset ?? {};
  const span = one("#span");
  if (!span) return;
  const { start, end } = span.dataset;
  const percent = (time) => (100 * (time - start)) / (end - start);
  span.setAttribute("x", `${first ? percent(first) : 0}%`);
  span.setAttribute("width", `${first ? Math.max(percent(last) - percent(first), 0.3) : 0}%`);
}

// Moving about. The address names a view or an incident.

async function show(id) {
  const moved = id !== chosen;
  chosen = id;
  mark();
  one(".row[aria-current]")?.scrollIntoView({ block: "nearest" });
  if (live) await load("detail", { id: id ?? "" });
  else {
    for (const incident of all(".incident")) incident.hidden = incident.dataset.id !== id;
    one("#missing").hidden = !id || Boolean(one(".incident:not([hidden])"));
  }
  if (moved) one("#detail").scrollTop = 0;
  mark();
}

async function route() {
  if (place().startsWith("token=")) {
    localStorage.setItem("token", place().slice("token=".length));
    history.replaceState(null, "", location.pathname);
  }
  const view = ["normal", "verdicts"].includes(place()) ? place() : "incidents";
  const id = place() === view ? "" : place();
  for (const each of all(".view")) each.hidden = each.id !== view;
  for (const tab of all(".top nav a")) tab.ariaCurrent = tab.hash === `#${view}` ? "page" : null;
  one("#incidents").classList.toggle("reading", Boolean(id));
  scrollTo(0, 0);
  if (!one("#rows")) await list();
  if (view === "incidents") await show(id || chosen || rows()[0]?.dataset.id);
  else if (live) await load(view);
}

async function go(id) {
  history.replaceState(null, "", `#${id ?? "incidents"}`);
  if (!id) chosen = null;
  await route();
}

async function step(by) {
  const next = rows()[rows().findIndex((row) => row.dataset.id === chosen) + by];
  const pager = one(`[data-step="${by}"]`);
  if (next) return go(next.dataset.id);
  if (!pager) return;
  await turnPage(pager);
  await go(rows().at(by > 0 ? 0 : -1)?.dataset.id);
}

async function turnPage(button) {
  offset = +button.dataset.offset;
  await list();
  one("#list").scrollTop = 0;
}

async function refilter() {
  offset = 0;
  await list();
  if (!one(".row[aria-current]:not([hidden])")) await go(null);
}

// Verdicts.

function toast(message) {
  clearTimeout(toastTimer);
  one("#toast span").textContent = message;
  one("#toast button").hidden = !lastJudged;
  one("#toast").hidden = false;
  toastTimer = setTimeout(() => (one("#toast").hidden = true), 6000);
}

async function judge(form, kind) {
  const { id } = form.dataset;
  const { reason, everywhere, days } = Object.fromEntries(new FormData(form));
  const expires = days ? Date.now() / 1000 + days * 86400 : null;
  const verdict = { kind, reason, everywhere: Boolean(everywhere), expires };
  const at = rows().findIndex((row) => row.dataset.id === id);
  const next = (rows()[at + 1] ?? rows()[at - 1])?.dataset.id;
  await request(`api/incidents/${encodeURIComponent(id)}/verdict`, "PUT", verdict);
  lastJudged = id;
  toast(`Marked ${id} ${kind}`);
  await list();
  if (chosen === id) await go(at < 0 || one(".row[aria-current]") ? id : next);
}

async function undo(id) {
  await request(`api/incidents/${encodeURIComponent(id)}/verdict`, "DELETE");
  lastJudged = null;
  toast(`Undid the verdict on ${id}`);
  await list();
  await (place() === "verdicts" ? route() : go(id));
}

// Events.

const CLICKS = {
  "[data-verdict]": (button) => judge(button.closest(".decision"), button.dataset.verdict),
  "[data-undo]": (button) => undo(button.dataset.undo || lastJudged),
  "[data-offset]": turnPage,
  "[data-copy]": async (button) => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  },
  "[data-search]": (link) => {
    filters.reset();
    filters.elements.text.value = link.dataset.search;
    filters.elements.pile.value = "all";
    return refilter();
  },
};

const inDetail = (selector) => one(`.incident:not([hidden])[data-id="${chosen}"] ${selector}`);
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  b: () => inDetail('[data-verdict="benign"]')?.click(),
  m: () => inDetail('[data-verdict="malicious"]')?.click(),
  u: () => (inDetail("[data-undo]") ?? (lastJudged && one("#toast button")))?.click(),
  r: () => inDetail('[name="reason"]')?.focus(),
  c: () => inDetail("[data-copy]")?.click(),
  "/": () => filters.elements.text.focus(),
};

addEventListener("click", ({ target }) => {
  for (const [selector, act] of Object.entries(CLICKS)) {
    if (target.closest(selector)) act(target.closest(selector));
  }
});
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("input:not([type=radio]), select")) {
    if (key === "Escape" || (key === "Enter" && target.matches("input"))) target.blur();
  } else if (KEYS[key] && !(event.ctrlKey || event.metaKey || event.altKey)) {
    // A key that is held down moves on, but must not judge one incident after another.
    if (one("#incidents").hidden || (event.repeat && !"jk".includes(key))) return;
    event.preventDefault();
    KEYS[key]();
  }
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", route);

let typing;
filters.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(refilter, live && target.type === "search" ? 150 : 0);
  if (target.matches("select")) target.blur();
});

async function refresh() {
  try {
    if (document.hidden) return;
    await list();
    // An incident is left alone while a verdict on it is being filled in.
    const fields = all(".decision [name]");
    const drafting = fields.some((field) => field.value || field === document.activeElement);
    if (!one("#incidents").hidden && !drafting) {
      if (!chosen) await route();
      else await load("detail", { id: chosen }).then(mark);
    }
  } finally {
    setTimeout(refresh, REFRESH_MS);
  }
}

document.documentElement.classList.add("scripted");
if (live) setTimeout(refresh, REFRESH_MS);
else list();
route();
