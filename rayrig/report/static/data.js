// Combinations, trials and attempts, from the packed form that page_data.py writes.

let combinations, rankedCombinations; // Best first.
let trials, trialById, ranked, attempts, goal;

const named = (keys, row) => Object.fromEntries(keys.map((key, index) => [key, row[index]]));
const unpack = ({ keys, rows }) => rows.map((row) => named(keys, row));

function readData() {
  goal = data.goal?.metric;
  const goalIndex = data.metrics.indexOf(goal);
  const byKey = new Map();
  const combinationOf = (key, rank) => {
    if (!byKey.has(key)) {
      const combination = named(data.combinations.keys, data.combinations.rows[key]);
      byKey.set(key, Object.assign(combination, { key, rank, trials: [], seeds: 0 }));
    }
    return byKey.get(key);
  };
  trials = data.standings.ids.map((id, place) => {
    const [trial, rank] = [named(data.trials.keys, data.trials.rows[id]), data.standings.ranks[place]];
    const combination = combinationOf(trial.combination, rank);
    combination.trials.push(trial);
    if (rank) combination.seeds += 1;
    const [{ params }, result] = [combination, trial.metrics[goalIndex]];
    return Object.assign(trial, { id, rank, combination, params, result, attempts: [] });
  });
  combinations = [...byKey.values()];
  rankedCombinations = combinations.filter(({ rank }) => rank);
  for (const combination of combinations) {
    const [{ label, seeds }, planned] = [combination, combination.trials.length];
    combination.planned = planned;
    combination.incomplete = seeds && seeds < planned ? `${seeds} of ${planned}` : null;
    for (const trial of combination.trials) {
      trial.label = planned > 1 ? `${label}, seed ${trial.seed}` : label;
    }
  }
  trialById = new Map(trials.map((trial) => [trial.id, trial]));
  ranked = trials.filter((trial) => trial.rank);
  attempts = unpack(data.attempts);
  for (const attempt of attempts) {
    attempt.trial = trialById.get(attempt.trial);
    attempt.number = attempt.trial.attempts.push(attempt);
  }
  readGrowing();
}

// A live page gets the running trials' curves more often than the rest.
function readGrowing() {
  for (const [id, curve] of Object.entries(data.growing ?? {})) trialById.get(id).curve = curve;
}
