// The panel that shows one trial.

const details = find("#details");
let selected = null; // The trial that it shows.

function pairs(title, entries, format = String) {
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
    ["CPU efficiency", `${percent(attempt.efficiency)} of ${attempt.cpus} reserved`],
    ["Peak memory", size(attempt.memoryMb)],
    ["Read, written", `${size(attempt.readMb)}, ${size(attempt.writtenMb)}`],
  ];
}

function openDetails(trial) {
  closeDetails();
  selected = trial;
  details.hidden = false;
  showDetails();
  details.scrollTop = 0;
  for (const text of details.querySelectorAll("pre")) text.scrollTop = text.scrollHeight;
  showPage();
  if (isLive) followLog();
}

function closeDetails() {
  if (!selected) return;
  selected = null;
  morph(details, []);
  details.hidden = true;
  showPage();
}

// The selected trial, as the data now has it.
function showDetails() {
  if (!selected) return;
  const trial = trialById.get(selected.id);
  const close = element("button", { id: "close", class: "close" }, "Close");
  close.onclick = closeDetails;
  const dropped = element("p", { class: "note" }, "This trial is no longer in the plan.");
  selected = trial ?? selected;
  const heading = element("h2", {}, selected.label);
  morph(details, [close, heading, ...(trial ? partsOf(trial) : [dropped])]);
  // Plotly measures a frame, so that must be on the page first.
  const families = trial ? curveFamilies(trial) : [];
  details
    .querySelectorAll("figure")
    .forEach((frame, index) => drawFamily(frame, trial, families[index]));
}

function partsOf(trial) {
  const standing = trial.rank ? `rank ${whole(trial.rank)} of ${whole(rankedCombinations.length)}, ` : "";
  const incomplete = trial.combination?.incomplete;
  const lack = incomplete ? `. Its combination has a number from only ${incomplete} seeds` : "";
  const twins = trial.rows.length > 1 ? `, asked for by rows ${trial.rows.join(", ")}` : "";
  const history = trial.attempts.map(({ started, ending, seconds, node, slot }) => [
    clock(started).slice(0, 19).replace("T", " "),
    `${outcome(ending, seconds)} on ${node}, slot ${slot}`,
  ]);
  return [
    element("p", { class: "note" }, `Trial ${trial.id}: ${standing}${trial.status}${twins}${lack}`),
    ...passage(trial.status === "stopped" ? "Why it stopped" : "Error", trial.error),
    ...(isLive ? liveParts(trial) : []),
    ...curveFamilies(trial).map((_, index) => element("figure", { id: `family-${index}` })),
    ...pairs(
      "Parameters",
      data.varied.map((name, index) => [name, trial.params[index]]),
    ),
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
