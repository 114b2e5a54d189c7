// The review page. Rows are fetched ahead, so a key shows the next one without waiting.
// Only `item.html`, which the server has escaped, is ever read as HTML.
"use strict";

const $ = (id) => document.getElementById(id);
const TOKEN = new URLSearchParams(location.search).get("token");
const AHEAD = 8;
const PAGE = 24;
const OUTCOMES = { keep: "kept", drop: "dropped" };
const ELSEWHERE = "already decided"; // In another tab, or before the change that was undone.

const state = {
  classes: [],
  grid: false,
  items: [], // One by one: the row on show, then those to come. In the grid: the page.
  at: 0,
  clicked: 0,
  bulkKeyed: -Infinity,
  typingInFilter: false,
  passed: new Set(), // Rows not to offer again: skipped, or seen in the list of reviewed rows.
  unsaved: new Set(),
  wanted: [], // Undone rows that have to be fetched again, to come first.
  steps: JSON.parse(sessionStorage.getItem(TOKEN) ?? "[]"), // What this tab can undo.
  asked: 0, // Counts requests for rows; the answer to any but the latest is out of date.
  writes: Promise.resolve(),
};

async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}?token=${encodeURIComponent(TOKEN)}`, body ? post : {}).catch(() => {
    throw new Error("The server does not answer. Run labelsift review again and open its new address.");
  });
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server refused (${response.status}). Open the address that it printed.`);
}

function say(id, text) {
  $(id).textContent = text;
  $(id).hidden = !text;
}

// Fetching rows

function selection() {
  const show = $("show").value;
  const [given = null, proposed = null] = JSON.parse($("confusion").value || `[${$("class").value}]`);
  return { show: show === "worst" ? "open" : show, spotChecks: show === "open", given, proposed, grid: state.grid };
}

async function refresh() {
  const asked = ++state.asked;
  const without = [...state.passed, ...state.unsaved];
  const shown = selection().show === "decided" ? [] : state.items.map(({ row }) => row);
  const request = { ...selection(), without, shown, first: state.wanted, count: state.grid ? PAGE : AHEAD };
  const view = await api("rows", request).catch((error) => {
    if ($("error").hidden) say("error", error.message);
  });
  if (!view || asked !== state.asked) return;
  showProgress(view.progress);
  state.wanted = [];
  for (const item of state.items) {
    if (view.decided.includes(item.row)) item.outcome ??= ELSEWHERE;
    else if (item.outcome === ELSEWHERE) item.outcome = undefined;
  }
  // What the reviewer is looking at never changes under their hands.
  if (!state.grid || !state.items.length) {
    const front = state.items.slice(0, 1);
    const fresh = view.rows.filter(({ row }) => row !== front[0]?.row && !state.passed.has(row) && !state.unsaved.has(row));
    state.items = [...front, ...fresh.map(withElement)];
  }
  draw();
  const skipped = state.passed.size ? " Change a filter or reload to see the skipped ones again." : "";
  say("empty", state.items.length ? "" : `No more rows here.${skipped}`);
}

function restart() {
  Object.assign(state, { items: [], at: 0 });
  draw();
  refresh();
}

function withElement(item) {
  const element = document.createElement("div");
  element.className = state.grid ? "tile" : "single";
  element.dataset.row = item.row;
  element.innerHTML = item.html; // This also starts loading its pictures.
  const made = { ...item, element };
  element.onclick = () => state.grid && move(state.items.indexOf(made) - state.at);
  return made;
}

// Drawing

function showProgress(progress) {
  const whole = (count) => Math.round(count).toLocaleString("en");
  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  const texts = {
    reviewed: whole(progress.reviewed),
    found: `${whole(progress.found)} found wrong`,
    left: `about ${whole(progress.left)}`,
    "left-interval": `likely ${progress.left_interval.map(whole).join(" to ")}`,
    "next-rows": `In the next ${progress.next_rows} rows`,
    next: `about ${whole(progress.next_finds)}`,
    advice: progress.advice,
    rate: percent(progress.noise_rate),
    "rate-interval": `likely ${progress.noise_rate_interval.map(percent).join(" to ")}`,
  };
  for (const [id, text] of Object.entries(texts)) $(id).textContent = text;
}

const current = () => state.items[state.at];
const acceptable = () => state.items.filter((item) => item.flagged && !item.outcome);

function draw() {
  const item = current();
  const elements = (state.grid ? state.items : state.items.slice(0, 1)).map(({ element }) => element);
  const shown = $("rows").children;
  if (elements.length !== shown.length || elements.some((element, i) => element !== shown[i])) {
    $("rows").replaceChildren(...elements);
    // In a short window the top of the page would leave no room for the row.
    const top = $("show").parentElement.getBoundingClientRect().bottom;
    if (top < 0) scrollBy(0, top);
  }
  document.body.classList.toggle("grid", state.grid);
  for (const other of state.items) {
    other.element.classList.toggle("current", other === item);
    other.element.dataset.outcome = other.outcome ?? "";
  }
  $("spot-check").hidden = !item?.spotCheck;
  for (const id of ["proposed", "given"]) $(id).title = $(id).textContent = state.classes[item?.[id]] ?? "";
  for (const id of ["accept", "keep", "choose", "drop", "skip"]) $(id).disabled = !item;
  $("undo").disabled = !state.steps.length;
  $("bulk").hidden = $("more").hidden = !state.grid;
  $("bulk").disabled = !acceptable().length;
  $("bulk").lastChild.textContent = `Accept all ${acceptable().length} flagged`;
  $("layout").lastChild.textContent = state.grid ? "One by one" : "Grid";
}

function move(by) {
  state.at = Math.max(0, Math.min(state.at + by, state.items.length - 1));
  draw();
  current()?.element.scrollIntoView({ block: "nearest" });
}

// Deciding

function advance() {
  if (!state.grid) state.items = state.items.filter((item) => !item.outcome);
  else if (state.items.every((item) => item.outcome)) Object.assign(state, { items: [], at: 0 });
  else {
    const later = state.items.findIndex((item, i) => i >= state.at && !item.outcome);
    return move((later < 0 ? state.items.findIndex((item) => !item.outcome) : later) - state.at);
  }
  draw();
}

function bringBack({ items, before = [] }) {
  const [first] = items;
  items.forEach((item, i) => {
    item.outcome = before[i];
    if (!item.outcome) state.passed.delete(item.row);
  });
  const drawnAsNow = first?.element?.classList.contains(state.grid ? "tile" : "single");
  if (!drawnAsNow) Object.assign(state, { items: [], wanted: items.map(({ row }) => row) });
  else if (!state.grid) state.items = [first, ...state.items.filter(({ row }) => row !== first.row)];
  else if (!state.items.includes(first)) state.items = items;
  state.at = Math.max(0, state.items.indexOf(first));
  draw();
}

// Writes go out one at a time and in order. "Saved" means that the server has them on disk.
function write(send, failed) {
  state.asked++;
  $("saved").textContent = "Saving…";
  say("error", ""); // Only now: a later write that was already waiting must not hide a failure.
  const mine = state.writes.then(send).catch((error) => {
    say("error", `Not saved. ${error.message}`);
    failed();
  });
  state.writes = mine;
  mine.then(() => {
    if (state.writes !== mine) return state.items.length < AHEAD / 2 && refresh();
    const saved = state.steps.filter((step) => step.batch).slice(-200);
    sessionStorage.setItem(TOKEN, JSON.stringify(saved, ["batch", "items", "row"]));
    $("saved").textContent = $("error").hidden ? "Saved" : "Not saved";
    refresh();
  });
}

// A bulk accept may be unseen, and the model would then learn its own suggestions and flag ever more.
// It counts as seen if a suggestion was overruled on this page or the one before.
function isChecking() {
  const lastButOne = state.steps.filter((step) => step.bulk).at(-2);
  return state.steps.slice(state.steps.indexOf(lastButOne) + 1).some((step) => step.overrules);
}

function decide(items, action, codeOf = () => undefined, bulk = false) {
  const overrules = items.some((item) => codeOf(item) !== item.proposed);
  const step = { items, before: items.map(({ outcome }) => outcome), bulk, overrules };
  const teaches = !bulk || isChecking();
  const decisions = items.map((item) => ({ row: item.row, action, code: codeOf(item), teaches }));
  for (const item of items) {
    item.outcome = OUTCOMES[action] ?? `→ ${state.classes[codeOf(item)]}`;
    state.unsaved.add(item.row);
    if (selection().show === "decided") state.passed.add(item.row);
  }
  state.steps.push(step);
  advance();
  write(
    async () => {
      const settle = () => items.forEach(({ row }) => state.unsaved.delete(row));
      step.batch = (await api("decisions", decisions).finally(settle)).batch;
      state.asked++;
    },
    () => {
      state.steps = state.steps.filter((other) => other !== step);
      bringBack(step);
    },
  );
}

function skip(wanted) {
  // In the grid, a tile goes on showing its decision.
  const items = wanted.filter(({ outcome }) => !outcome);
  for (const item of items) {
    item.outcome = "skipped";
    state.passed.add(item.row);
  }
  if (items.length) state.steps.push({ items, skip: true });
  advance();
  refresh();
}

function undo() {
  const step = state.steps.pop();
  bringBack(step);
  if (step.skip) return refresh();
  write(
    () => step.batch && api("undo", { batch: step.batch }),
    () => (state.steps.push(step), draw()),
  );
}

// A save that fails meanwhile puts another row behind the dialog.
function choose(item) {
  chooseClass(state.classes, (code) => decide([item], "relabel", () => code));
}

// Wiring

const actions = {
  accept: () => decide([current()], "relabel", (item) => item.proposed),
  keep: () => decide([current()], "keep"),
  choose: () => choose(current()),
  drop: () => decide([current()], "drop"),
  skip: () => skip([current()]),
  undo,
  bulk: () => decide(acceptable(), "relabel", (item) => item.proposed, true),
  more: () => skip(state.items),
  layout: () => ((state.grid = !state.grid), restart()),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || $("chooser").open) return;
  if (event.target.matches("select")) {
    state.typingInFilter = true; // "dog" must not drop a row.
    return event.key === "Escape" && event.target.blur();
  }
  // A held key would decide unseen rows, also through the button that has the focus.
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const otherAlphabet = event.key > "~" && event.code.startsWith("Key");
  const key = (otherAlphabet ? event.code.slice(3) : event.key).toLowerCase();
  const button = [...document.querySelectorAll("[data-key]")].find((b) => b.dataset.key === key);
  const columns = getComputedStyle($("rows")).gridTemplateColumns.split(" ").length;
  const step = state.grid && { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
  if (!button && !step) return;
  event.preventDefault();
  if (step) move(step);
  else if (!button.hidden && !event.repeat && !isDoubleBulk(button, event)) button.click();
}

// Its second tap would accept a whole page unseen.
function isDoubleBulk(button, { timeStamp }) {
  const pause = timeStamp - state.bulkKeyed;
  state.bulkKeyed = button.id === "bulk" ? timeStamp : -Infinity;
  return button.id === "bulk" && pause < 500;
}

// Its second click would decide the next row unseen.
function isDoubleClick({ detail, timeStamp }) {
  const pause = timeStamp - state.clicked;
  state.clicked = timeStamp;
  return detail > 1 && pause < 300;
}

async function start() {
  const about = await api("about");
  Object.assign(state, { classes: about.classes, grid: about.pictures });
  say("notice", about.notice);
  about.classes.forEach((name, code) => $("class").add(new Option(name, code)));
  const isolated = (code) => `\u2068${about.classes[code]}\u2069`; // or right-to-left names change places
  for (const [given, proposed, rows] of about.confusions) {
    const text = `${isolated(given)} → ${isolated(proposed)} (${rows})`;
    $("confusion").add(new Option(text, JSON.stringify([given, proposed])));
  }
  if (!about.unlabelled) $("show").querySelector("[value=unlabelled]").remove();
  for (const [id, rival] of [["show"], ["class", "confusion"], ["confusion", "class"]]) {
    $(id).addEventListener("pointerdown", () => (state.typingInFilter = false));
    $(id).onchange = () => {
      if (!state.typingInFilter) $(id).blur();
      if (rival) $(rival).value = "";
      state.passed.clear();
      restart();
    };
  }
  for (const [id, action] of Object.entries(actions)) {
    $(id).onclick = (event) => {
      if (event.detail) $(id).blur(); // or Space, meant to scroll, would press it again
      if (!isDoubleClick(event)) action();
    };
  }
  addEventListener("keydown", onKey);
  addEventListener("focus", refresh); // Another tab may have decided rows meanwhile.
  addEventListener("beforeunload", (event) => state.unsaved.size && event.preventDefault());
  restart();
}

start().catch((error) => say("error", error.message));
