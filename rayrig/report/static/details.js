// The panel that shows one trial.

const details = find("#details");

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

function showDetails(trial) {
  closeDetails();
  const close = element("button", { class: "close" }, "Close");
  close.onclick = closeDetails;
  const standing = trial.rank ? `rank ${whole(trial.rank)} of ${whole(combinations.length)}, ` : "";
  const incomplete = trial.combination?.incomplete;
  const lack = incomplete ? `. Its combination has a number from only ${incomplete} seeds` : "";
  const twins = trial.rows.length > 1 ? `, asked for by rows ${trial.rows.join(", ")}` : "";
  const history = trial.attempts.map(({ started, ending, seconds, node, slot }) => [
    clock(started).slice(0, 19).replace("T", " "),
    `${ending} after ${duration(seconds)} on ${node}, slot ${slot}`,
  ]);
  details.append(
    close,
    element("h2", {}, trial.label),
    element("p", { class: "note" }, `Trial ${trial.id}: ${standing}${trial.status}${twins}${lack}`),
    ...passage("Error", trial.error),
    ...curveFigures(trial),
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
    ...passage("End of the log", trial.log),
    ...pairs("As in every trial", data.fixed),
  );
  details.hidden = false;
  details.scrollTop = 0;
  for (const text of details.querySelectorAll("pre")) text.scrollTop = text.scrollHeight;
  find(`tr[data-trial="${CSS.escape(trial.id)}"]`)?.classList.add("selected");
}

function closeDetails() {
  details.querySelectorAll(".js-plotly-plot").forEach((plot) => Plotly.purge(plot));
  details.replaceChildren();
  details.hidden = true;
  find("tr.selected")?.classList.remove("selected");
}
