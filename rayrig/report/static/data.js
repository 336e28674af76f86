// Trials and attempts, from the packed form that page_data.py writes.

let combinations; // Those that are ranked, best first.
let trials, trialById, ranked, attempts, goal;

const named = (keys, row) => Object.fromEntries(keys.map((key, index) => [key, row[index]]));
const unpack = ({ keys, rows }) => rows.map((row) => named(keys, row));

function readData() {
  goal = data.goal?.metric;
  const goalIndex = data.metrics.indexOf(goal);
  combinations = unpack(data.combinations);
  for (const combination of combinations) {
    const { seeds, planned } = combination;
    combination.incomplete = seeds < planned ? `${seeds} of ${planned}` : null;
  }
  trials = data.standings.ids.map((id, place) => {
    const trial = named(data.trials.keys, data.trials.rows[id]);
    return Object.assign(trial, {
      id,
      rank: data.standings.ranks[place],
      combination: combinations[data.standings.combinations[place]],
      attempts: [],
      result: trial.metrics[goalIndex],
    });
  });
  trialById = new Map(trials.map((trial) => [trial.id, trial]));
  ranked = trials.filter((trial) => trial.rank);
  attempts = unpack(data.attempts);
  for (const attempt of attempts) {
    attempt.trial = trialById.get(attempt.trial);
    attempt.number = attempt.trial.attempts.push(attempt);
    const reserved = attempt.cpus * attempt.seconds;
    attempt.efficiency =
      attempt.cpuSeconds != null && reserved ? attempt.cpuSeconds / reserved : null;
  }
  readGrowing();
}

// A live page gets the running trials' curves more often than the rest.
function readGrowing() {
  for (const [id, curve] of Object.entries(data.growing ?? {})) trialById.get(id).curve = curve;
}
