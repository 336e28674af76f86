// The filter: which trials, and so which combinations, the leaderboard and the charts show.

const CONDITION = /^(.+?)(<=|>=|!=|=|<|>)(.+)$/;
const COMPARISONS = {
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

// A term is a condition on a column, or else a word to find anywhere in the row.
function matcher(term, columns) {
  const [, name, operator, text] = term.match(CONDITION) ?? [];
  const column = columns.find((one) => one.name.toLowerCase().replaceAll(" ", "_") === name);
  if (!column) {
    return (trial) => {
      const words = [
        trial.id,
        trial.label,
        trial.error,
        ...columns.map(({ value }) => value(trial)),
      ];
      return words.join(" ").toLowerCase().includes(term);
    };
  }
  return (trial) => {
    const value = column.value(trial);
    const pair = isNumber(value) ? [value, Number(text)] : [String(value).toLowerCase(), text];
    return value != null && COMPARISONS[operator](...pair);
  };
}

const filter = find("#leaderboard input");
const filterListeners = [];
// Best first. A combination passes if one of its trials does.
const passing = { trials: [], combinations: [], has: () => false };

// The listener is called when the reader has changed the filter, and not for new data.
const onFilter = (listener) => filterListeners.push(listener);

function applyFilter() {
  const terms = filter.value
    .toLowerCase()
    .replace(/\s*(<=|>=|!=|=|<|>)\s*/g, "$1")
    .split(/\s+/)
    .filter(Boolean);
  const columns = terms.length ? leaderboardColumns() : [];
  const matchers = terms.map((term) => matcher(term, columns));
  passing.trials = trials.filter((trial) => matchers.every((matches) => matches(trial)));
  const passed = new Set(passing.trials);
  passing.has = (trial) => passed.has(trial);
  passing.combinations = combinations.filter((one) => one.trials.some(passing.has));
}

filter.oninput = () => {
  applyFilter();
  for (const listener of filterListeners) listener();
};
