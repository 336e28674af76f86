// The columns of the leaderboard, which the filter also matches.

// The last point of a running trial's curve.
function progressOf(trial) {
  const names = trial.status === "running" ? curveNames(trial) : [];
  if (!names.length) return null;
  const name = names.includes(goal) ? goal : names[0];
  const value = trial.curve[name].findLast((one) => one != null);
  return `epoch ${trial.curve.epoch.at(-1)}, ${name} ${figure(value)}`;
}

function leaderboardColumns() {
  const column = (name, value, format = setting, kind) => ({ name, value, format, kind });
  const latest = (key) => (trial) => trial.attempts.at(-1)?.[key];
  const metrics = data.metrics.map((name, index) =>
    column(name, (trial) => trial.metrics[index], figure, name === goal ? "goal" : undefined),
  );
  const differs = ({ value }) => new Set(trials.map(value).filter((one) => one != null)).size > 1;
  const repeats = [
    column("mean", ({ rank, combination }) => rank && combination.mean, figure, "goal"),
    column("seeds", ({ combination: one }) => one.incomplete ?? one.seeds, setting, "seeds"),
  ];
  const groups = [
    [
      column("rank", (trial) => trial.rank),
      column("row", (trial) => trial.rows[0], setting, "label"),
      column("status", (trial) => trial.status, setting, "status"),
      ...(trials.some(({ status }) => status === "running") ? [column("so far", progressOf)] : []),
      ...(combinations.some(({ planned }) => planned > 1) ? repeats : []),
      ...metrics.filter(({ kind }) => kind),
    ],
    data.varied.map((name, index) => column(name, (trial) => trial.params[index])),
    [
      ...metrics.filter(({ name }) => name === "verdict"),
      column("node", latest("node")),
      column(
        "seconds",
        latest("seconds"),
        orDash((seconds) => seconds.toFixed(1)),
      ),
      column("cpu", latest("efficiency"), percent),
      column("memory", latest("memoryMb"), size),
    ],
    metrics.filter((metric) => !metric.kind && metric.name !== "verdict" && differs(metric)),
  ];
  return groups.flatMap((group, place) =>
    group.map((one, index) => ({
      ...one,
      key: `${place} ${one.name}`, // A parameter may be named like another column.
      isText: one.kind === "label" || !trials.some((trial) => isNumber(one.value(trial))),
      isFirst: place > 0 && index === 0,
    })),
  );
}
