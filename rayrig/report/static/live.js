// Keeps the page of `rayrig watch` up to date. watching/server.py answers its requests.

const ANSWER_MS = 30_000;
const MOST_SAVED_MS = 2000;
const WORTH_TELLING_SECONDS = 10;

// Milliseconds for drawing, which are earned as time passes: see watching/budget.py.
const budget = { saved: MOST_SAVED_MS, countedAt: performance.now() };
let isPressed = false; // Drawing would end a drag, or move what is being clicked.
let hasEnded = false;

class Refusal extends Error {}

async function ask(name, query, method = "GET") {
  const signal = method === "GET" ? AbortSignal.timeout(ANSWER_MS) : null;
  const answer = await fetch(`${name}?${new URLSearchParams(query)}`, { method, signal });
  const text = await answer.text();
  if (!answer.ok) throw new Refusal(text);
  return text;
}

const why = (error) =>
  error instanceof Refusal
    ? error.message
    : "`rayrig watch` does not answer. If it has ended, start it again and open its new address.";

// `show` gets the names of the data's parts that have changed. `afterwards` ends each round.
function follow(show, afterwards = () => {}) {
  const failure = "This page has met an error, and no longer changes. Reload it.";
  poll(show, afterwards).finally(() => showStatus("trouble", failure));
}

async function poll(show, afterwards) {
  const unshown = [];
  let [revision, heardAt, pause] = [data.revision, Date.now(), 1];
  for (; ; await nextRound(pause)) {
    let news;
    try {
      news = JSON.parse(await ask("news", { revision }));
    } catch (error) {
      const since = clock(heardAt / 1000).slice(11, 19);
      showStatus("trouble", `This page has not been updated since ${since} UTC. ${why(error)}`);
      continue;
    }
    ({ revision, has_ended: hasEnded } = news);
    [heardAt, pause] = [Date.now(), news.pace.pause];
    if (news.changes.length) unshown.push(news.changes);
    if (unshown.length && !drawingWait(news.pace.drawing) && !isPressed) {
      const started = performance.now();
      apply(unshown.splice(0).flat(), show);
      budget.saved -= performance.now() - started;
    }
    const wait = Math.max(news.wait, drawingWait(news.pace.drawing));
    showStatus(news.tone, news.status + slowness(wait));
    await afterwards();
  }
}

// A hidden tab asks for nothing, so that neither side works for it.
async function nextRound(seconds) {
  await new Promise((resume) => setTimeout(resume, 1000 * seconds));
  while (document.hidden) {
    await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
  }
}

let [lastWait, period] = [0, 0];

// Tells the length of the whole wait, not what is left of it, so that the line does not flicker.
function slowness(wait) {
  if (wait >= lastWait) period = wait;
  lastWait = wait;
  const every = duration(5 * Math.round(period / 5));
  return period > WORTH_TELLING_SECONDS
    ? ` To spare the CPU, updates are about ${every} apart.`
    : "";
}

// In seconds.
function drawingWait(share) {
  const now = performance.now();
  budget.saved = Math.min(budget.saved + (now - budget.countedAt) * share, MOST_SAVED_MS);
  budget.countedAt = now;
  return Math.max(0, -budget.saved / share / 1000);
}

function apply(changes, show) {
  const kind = data.kind;
  for (const [path, ...value] of changes) {
    const parent = path.slice(0, -1).reduce((part, key) => part[key], data);
    if (value.length) parent[path.at(-1)] = value[0];
    else delete parent[path.at(-1)];
  }
  if (data.kind !== kind) return location.reload(); // A flow has taken a sweep's folder.
  const changed = new Set(changes.map(([[name]]) => name));
  if (changed.has("markup")) {
    const fresh = new DOMParser().parseFromString(data.markup, "text/html");
    document.title = fresh.title;
    for (const part of ["header", "main"]) morph(find(part), fresh.querySelector(part).childNodes);
  }
  show(changed);
}

// Messages set a command in backticks.
const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : new Text(part)));

function showStatus(tone, text) {
  const line = find("#live");
  if (line.className !== tone) Object.assign(line, { className: tone, hidden: false });
  morph(line, withCode(text));
}

addEventListener("pointerdown", () => (isPressed = true), true);
for (const event of ["pointerup", "pointercancel", "pointermove"]) {
  addEventListener(event, ({ buttons }) => (isPressed &&= buttons > 0), true);
}
