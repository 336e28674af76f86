// The columns of the leaderboard, which the filter also matches.
//
// A column has a `value` for each trial and an `overall` one for each combination. Unless it
// `isListed`, only the filter knows it.

const FAULTS = new Set(["failed", "NaN", "inf", "no number"]);
const isFaulty = (trial) => FAULTS.has(trial.lack);

// The last point of a running trial's curve.
function progressOf(trial) {
  const names = trial.status === "running" ? curveNames(trial) : [];
  if (!names.length) return null;
  const name = names.includes(goal) ? goal : names[0];
  const value = trial.curve[name].findLast((one) => one != null);
  return `epoch ${trial.curve.epoch.at(-1)}, ${name} ${figure(value)}`;
}

const meanOf = (numbers) => numbers.reduce((sum, one) => sum + one / numbers.length, 0);

// Over the trials that count for its rank, if any do: what they share, or else their mean.
const typical = (value) => (combination) => {
  const counted = combination.trials.slice(0, combination.seeds || undefined);
  const values = counted.map(value).filter((one) => one != null);
  if (values.every((one) => one === values[0])) return values[0];
  return values.every(isNumber) ? meanOf(values) : "several";
};

const column = (name, value, format = setting, more = {}) => ({
  name,
  value,
  overall: typical(value),
  format,
  isListed: true,
  ...more,
});

// One whose value is the combination's, and is not repeated in the lines of its trials.
const combinationColumn = (name, overall, format, more) =>
  column(name, (trial) => overall(trial.combination), format, { overall, isShared: true, ...more });

function standingColumns() {
  const hasRepeats = trials.length > combinations.length;
  const [rank, mean] = ["rank", "mean"].map((key) => (one) => one[key]);
  const soFar = (one) => one.trials.map(progressOf).find(Boolean);
  const result = { kind: "goal", overall: mean };
  const ofRepeats = [
    combinationColumn("mean", mean, figure, { isListed: false }),
    combinationColumn("std", (one) => one.deviation, figure),
    combinationColumn("seeds", (one) => one.seeds, setting, {
      kind: "seeds",
      shown: ({ seeds, planned }) => (seeds < planned ? `${seeds} of ${planned}` : `${seeds}`),
    }),
  ];
  return [
    column("rank", rank, setting, { overall: rank, isShared: true }),
    column("combination", (trial) => trial.label, setting, {
      kind: "label",
      overall: (one) => one.label,
    }),
    ...(data.metrics.includes(goal) ? [column(goal, (trial) => trial.result, figure, result)] : []),
    ...(hasRepeats ? ofRepeats : []),
    column("status", (trial) => trial.status, setting, {
      kind: "status",
      overall: (one) => one.lacks || "done",
    }),
    ...(trials.some(({ status }) => status === "running")
      ? [column("so far", progressOf, setting, { overall: soFar })]
      : []),
  ];
}

// Of all attempts, the failed ones too, and without warm-up.
function costColumns() {
  const ofTrial = ({ attempts: own, combination }) => {
    if (combination.planned === 1) return combination.cpuSeconds;
    const measured = own.filter(({ cpuSeconds }) => cpuSeconds != null);
    return measured.length ? measured.reduce((sum, one) => sum + one.cpuSeconds, 0) : null;
  };
  const cpu = column("CPU time", ofTrial, duration, {
    overall: (one) => one.cpuSeconds,
    shown: ({ cpuSeconds, unmeasured }) =>
      (unmeasured && cpuSeconds != null ? "≥ " : "") + duration(cpuSeconds),
  });
  const gpu = combinationColumn("GPU time", (one) => one.gpuSeconds, duration);
  return combinations.some(({ gpuSeconds }) => gpuSeconds) ? [cpu, gpu] : [cpu];
}

function leaderboardColumns() {
  const latest = (key) => (trial) => trial.attempts.at(-1)?.[key];
  const differs = ({ value }) => {
    let first;
    return trials.some((trial) => value(trial) != null && value(trial) !== (first ??= value(trial)));
  };
  const metrics = data.metrics
    .map((name, index) => column(name, (trial) => trial.metrics[index], figure))
    .filter(({ name }) => name !== goal);
  const row = column("row", (trial) => trial.rows[0]);
  const groups = [
    [...standingColumns(), ...costColumns()],
    data.varied.map((name, index) => combinationColumn(name, (one) => one.params[index])),
    [
      ...metrics.filter(({ name }) => name === "verdict"),
      { ...row, overall: (one) => row.value(one.trials[0]), isListed: differs(row) },
      column("node", latest("node")),
      column(
        "seconds",
        latest("trialSeconds"),
        orDash((seconds) => seconds.toFixed(1)),
      ),
      column("cpu", latest("efficiency"), percent),
      column(
        "memory",
        latest("memoryMb"),
        orDash((mb) => size(Math.round(mb))),
      ),
    ],
    metrics.filter((metric) => metric.name !== "verdict" && differs(metric)),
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
