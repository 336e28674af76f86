// The panel that shows one trial.

const ROOM_ABOVE_SHEET = 48; // In pixels.

const details = find("#details");
details.tabIndex = -1;
let selected = null; // The trial that it shows.
let press = null; // Where the pointer last went down, unless a key has since.
let opener = null; // The row, figure or link that opened it, and how far down in that.
let isGoingBack = false; // The browser takes a moment for that.

function pairs(title, entries, format = setting) {
  const known = entries.filter(([, value]) => value != null);
  const items = known.flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, format(value)),
  ]);
  return known.length
    ? [element("h3", {}, title), element("dl", { class: "pairs" }, ...items)]
    : [];
}

function passage(title, text) {
  return text ? [element("h3", {}, title), element("pre", {}, text)] : [];
}

function usageOf(attempt) {
  if (attempt?.cpuSeconds == null) return [];
  return [
    ["CPU time", duration(attempt.cpuSeconds)],
    ...(attempt.warmupSeconds
      ? [["Warm-up", `${duration(attempt.warmupSeconds)}, not counted in the CPU time`]]
      : []),
    ...(attempt.inheritedEpochs
      ? [["Inherited", `up to epoch ${attempt.inheritedEpochs}, counted in the CPU time`]]
      : []),
    ["CPU efficiency", `${percent(attempt.efficiency)} of ${attempt.cpus} reserved`],
    ["Peak memory", size(attempt.memoryMb)],
    ["Read, written", `${size(attempt.readMb)}, ${size(attempt.writtenMb)}`],
  ];
}

function openDetails(trial) {
  noteOpener();
  history.scrollRestoration = "manual"; // Else Back would also undo the reader's scrolling.
  if (!isGoingBack) recordInHistory(trial);
  showPanel(trial);
}

function closeDetails() {
  if (!selected) return;
  showPanel(null);
  if (isGoingBack || !history.state?.trial) return;
  isGoingBack = true;
  history.back();
}

// However many trials the reader looks at, the panel is one step of the browser's history.
function recordInHistory({ id }) {
  if (history.state?.trial) history.replaceState({ trial: id }, "");
  else history.pushState({ trial: id }, "");
}

addEventListener("popstate", ({ state }) => {
  if (!isGoingBack) showPanel(trialById.get(state?.trial) ?? null);
  else if (selected) recordInHistory(selected); // It has been opened again meanwhile.
  isGoingBack = false;
  if (!selected) setTimeout(() => (history.scrollRestoration = "auto"));
});

// Null hides it.
function showPanel(trial) {
  if (!trial && !selected) return;
  const hadFocus = details.contains(document.activeElement);
  selected = trial;
  morph(details, []);
  keepingOpenerInSight(() => {
    details.hidden = !trial;
    document.body.classList.toggle("with-details", Boolean(trial));
    showPage();
  });
  if (!trial) return hadFocus && returnFocus();
  showDetails();
  details.scrollTop = 0;
  for (const text of details.querySelectorAll("pre")) text.scrollTop = text.scrollHeight;
  details.focus();
  if (isLive) followLog();
}

addEventListener("pointerdown", ({ target, clientY }) => (press = { target, clientY }), true);
addEventListener("keydown", () => (press = null), true);

function noteOpener() {
  const target = press?.target ?? document.activeElement;
  const part = target.closest("figure, tr") ?? target;
  if (details.contains(part) || part === document.body) return;
  const { top, height } = part.getBoundingClientRect();
  opener = { part, depth: press ? press.clientY - top : height / 2 };
}

// The page narrows beside the panel, or lies behind it. What was clicked moves no more than it must.
function keepingOpenerInSight(change) {
  const placeNow = () => opener.part.getBoundingClientRect().top + opener.depth;
  const before = opener?.part.isConnected ? placeNow() : NaN;
  change();
  if (!(before >= 0 && before <= innerHeight)) return;
  const { top } = details.getBoundingClientRect();
  scrollBy(0, placeNow() - (top > 0 ? Math.min(before, top - ROOM_ABOVE_SHEET) : before));
}

function returnFocus() {
  const { part } = opener ?? {};
  const target = part?.matches("tr") ? (part.querySelector("button") ?? part) : part;
  if (target?.tabIndex < 0) target.tabIndex = -1; // A figure can then be given the focus.
  target?.focus({ preventScroll: true });
}

// The selected trial, as the data now has it.
function showDetails() {
  if (!selected) return;
  const trial = trialById.get(selected.id);
  const close = element("button", { id: "close" }, "Close");
  close.onclick = closeDetails;
  const dropped = element("p", { class: "note" }, "This trial is no longer in the plan.");
  selected = trial ?? selected;
  const top = element("div", { id: "details-top" }, element("h2", {}, selected.label), close);
  morph(details, [top, ...(trial ? partsOf(trial) : [dropped])]);
  // Plotly measures a frame, so that must be on the page first.
  const families = trial ? curveFamilies(trial) : [];
  details
    .querySelectorAll("figure")
    .forEach((frame, index) => drawFamily(frame, trial, families[index]));
}

function partsOf(trial) {
  const among = whole(rankedCombinations.length);
  const standing = trial.rank ? `rank ${whole(trial.rank)} of ${among}, ` : "";
  const incomplete = trial.combination?.incomplete;
  const lack = incomplete ? `. Its combination has a number from only ${incomplete} seeds` : "";
  const rows = `${trial.rows.length > 1 ? "rows" : "row"} ${trial.rows.join(", ")}`;
  const history = trial.attempts.map(({ started, ending, seconds, node, slot }) => [
    clock(started).slice(0, 19).replace("T", " "),
    `${outcome(ending, seconds)} on ${node}, slot ${slot}`,
  ]);
  return [
    element("p", { class: "note" }, `Trial ${trial.id}, ${rows}: ${standing}${trial.status}${lack}`),
    ...passage(trial.status === "stopped" ? "Why it stopped" : "Error", trial.error),
    ...(isLive ? liveParts(trial) : []),
    ...curveFamilies(trial).map((_, index) => element("figure", { id: `family-${index}` })),
    ...pairs("Parameters", [
      ...data.varied.map((name, index) => [name, trial.params[index]]),
      ["seed", trial.seed],
    ]),
    ...pairs(
      "Metrics",
      data.metrics.map((name, index) => [name, trial.metrics[index]]),
      figure,
    ),
    ...pairs("Usage", usageOf(trial.attempts.at(-1))),
    ...pairs("Attempts", history),
    ...(isLive ? [] : passage("End of the log", trial.log)),
    ...pairs("As in every trial", data.fixed),
  ];
}
