// Trials and attempts, from the packed form that page_data.py writes.

const unpack = ({ keys, rows }) =>
  rows.map((row) => Object.fromEntries(keys.map((key, index) => [key, row[index]])));

const combinations = unpack(data.combinations); // Those that are ranked, best first.
const trials = unpack(data.trials);
const attempts = unpack(data.attempts);
const trialById = new Map(trials.map((trial) => [trial.id, trial]));
const ranked = trials.filter((trial) => trial.rank);
const goal = data.goal?.metric;
const goalIndex = data.metrics.indexOf(goal);

for (const combination of combinations) {
  const { seeds, planned } = combination;
  combination.incomplete = seeds < planned ? `${seeds} of ${planned}` : null;
}
for (const trial of trials) {
  trial.combination = combinations[trial.combination];
  trial.attempts = [];
  trial.result = trial.metrics[goalIndex];
}
for (const attempt of attempts) {
  attempt.trial = trials[attempt.trial];
  attempt.number = attempt.trial.attempts.push(attempt);
  const reserved = attempt.cpus * attempt.seconds;
  attempt.efficiency =
    attempt.cpuSeconds != null && reserved ? attempt.cpuSeconds / reserved : null;
}
