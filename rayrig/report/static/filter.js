// The filter: which trials, and so which combinations, the leaderboard and the charts show.

// Each unit in the one that a column's values have. `bare` is what a number without one means.
const UNITS = new Map([
  [percent, { "%": 0.01, bare: 0.01 }],
  [size, { kb: 1 / 1024, mb: 1, gb: 1024, tb: 1024 ** 2, bare: 1 }],
  [duration, { ms: 0.001, s: 1, min: 60, h: 3600, bare: 1 }],
]);
const NUMBER = String.raw`[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?|\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?`;
const UNIT = "%|[kmgt]b|ms|min|s|h";
const AMOUNT = new RegExp(String.raw`(${NUMBER})\s*(${UNIT})?\s*`, "gy");
const TERM = new RegExp(
  String.raw`(?<name>"[^"]*"|[^\s"<>=!]+)\s*(?<operator><=|>=|!=|==?|<|>)\s*` +
    String.raw`(?<text>"[^"]*"?|(?:${NUMBER}\s*(?:${UNIT})(?![a-z]|\s*[<>=!])\s*)+(?<=\s|$)|\S*)` +
    String.raw`|"[^"]*"?|\S+`,
  "g",
);
// By the sign of the value less what the reader has typed.
const COMPARISONS = {
  "=": (sign) => sign === 0,
  "==": (sign) => sign === 0,
  "!=": (sign) => sign !== 0,
  "<": (sign) => sign < 0,
  ">": (sign) => sign > 0,
  "<=": (sign) => sign <= 0,
  ">=": (sign) => sign >= 0,
};

class BadCondition extends Error {}

const unquoted = (text) => text.trim().replace(/^"|"$/g, "");
const spelled = (name) => name.toLowerCase().replaceAll(" ", "_");

// The leaderboard's columns, and all else that is known of a trial. The user's own names come first.
function filterColumns() {
  const column = (name, value, format = setting) => ({ name, value, format });
  const latest = (key) => (trial) => trial.attempts.at(-1)?.[key];
  const columns = [
    ...data.varied.map((name, index) => column(name, (trial) => trial.params[index])),
    ...data.fixed.map(([name, value]) => column(name, () => value)),
    ...data.metrics.map((name, index) => column(name, (trial) => trial.metrics[index], figure)),
    column("seed", (trial) => trial.seed),
    column("seeds", (trial) => trial.combination.seeds),
    column("status", (trial) => trial.status),
    column("row", (trial) => trial.rows[0]),
    column("node", latest("node")),
    { ...column("seconds", latest("trialSeconds"), (time) => time.toFixed(1)), like: duration },
    column("cpu", latest("efficiency"), percent),
    column("memory", latest("memoryMb"), size),
    ...leaderboardColumns(),
  ];
  const byName = Map.groupBy(columns, ({ name }) => spelled(name));
  return new Map([...byName].map(([name, [first]]) => [name, first]));
}

// What `1,024`, `15%`, `1.5 GB` or `2 min 5 s` means in a column. NaN if it is no such thing.
function amountOf(text, { format, like }) {
  if (/^[-+]?inf$/.test(text)) return Number(text.replace("inf", "Infinity"));
  const units = UNITS.get(like ?? format) ?? { bare: 1, "%": 0.01 };
  const parts = [...text.matchAll(AMOUNT)];
  const isWhole = parts.map(([part]) => part).join("") === text;
  if (!text || !isWhole || (parts.length > 1 && parts.some(([, , unit]) => !unit))) return NaN;
  return parts
    .map(([, number, unit = "bare"]) => number.replaceAll(",", "") * units[unit])
    .reduce((sum, amount) => sum + amount);
}

// A value equals what the table shows for it, so a row that shows 15% never passes `cpu>15%`.
function signOf(value, column, text, wanted) {
  const shown = column.format(value).toLowerCase();
  if (shown === text) return 0;
  const amount = amountOf(shown, column);
  // A whole number that is too long for JavaScript comes as text, and only its digits can equal it.
  if (!isNumber(value)) return amount - wanted || (/\d{16}/.test(shown) ? NaN : amount - wanted);
  const isShownSo = Math.abs(amount - wanted) <= 2 * Number.EPSILON * Math.abs(amount);
  return isShownSo ? 0 : value - wanted;
}

function conditionMatcher({ name, operator, text }, columns) {
  const column = columns.get(spelled(unquoted(name)));
  if (!column) {
    const names = [...columns.keys()].filter(Boolean).join(", ");
    throw new BadCondition(`there is no column “${unquoted(name)}”. The columns are ${names}`);
  }
  if (!text) return () => true; // The reader is still typing.
  const typed = unquoted(text);
  const wanted = amountOf(typed, column);
  if (typed === "nan") throw new BadCondition("NaN matches no comparison. The word nan finds it");
  const isText = (value) => value != null && !isNumber(value) && !/^(nan|-?inf)$/.test(value);
  const needsNumber = /[<>]/.test(operator) || !trials.map(column.value).some(isText);
  if (Number.isNaN(wanted) && needsNumber && trials.some((one) => column.value(one) != null)) {
    const example = trials.map(column.value).find(isNumber) ?? 1;
    throw new BadCondition(`${column.name} needs a number, such as ${column.format(example)}`);
  }
  const verdicts = new Map(); // Formatting is slow, and a parameter has few values.
  const passes = (value) => COMPARISONS[operator](signOf(value, column, typed, wanted));
  return (trial) => {
    const value = column.value(trial);
    if (value == null || value === "nan") return false;
    if (!verdicts.has(value)) verdicts.set(value, passes(value));
    return verdicts.get(value);
  };
}

// In lower case. Made when a word is first looked for, and kept until there is new data.
const searchedTexts = new WeakMap();

function searchedText(trial) {
  if (!searchedTexts.has(trial)) {
    const { id, label, status, lack, error, attempts: tries, params, metrics } = trial;
    const shared = data.fixed.map(([, value]) => value);
    const words = [id, label, status, lack, error, tries.at(-1)?.node];
    const values = [...[...params, ...shared].map(setting), ...metrics.map(figure)];
    searchedTexts.set(trial, [...words, ...values].join("\n").toLowerCase());
  }
  return searchedTexts.get(trial);
}

// A term is a condition on a column, or else a word to find anywhere in a trial.
function readFilter(query) {
  const [matchers, problems] = [[], []];
  let columns;
  for (const { 0: term, groups } of query.toLowerCase().matchAll(TERM)) {
    const word = unquoted(term);
    try {
      matchers.push(
        groups.name
          ? conditionMatcher(groups, (columns ??= filterColumns()))
          : (trial) => searchedText(trial).includes(word),
      );
    } catch (error) {
      if (!(error instanceof BadCondition)) throw error;
      problems.push(`${term.trim()} is ignored: ${error.message}.`);
    }
  }
  return { matchers, problems };
}

const filter = find("#leaderboard input");
const filterProblem = element("p", { id: "filter-problem", role: "status" });
filter.parentElement.after(filterProblem);
filter.setAttribute("aria-describedby", filterProblem.id);

// It stays in sight, since charts far below the filter follow it too.
const filterReminder = find("nav").appendChild(element("span", { id: "filtered" }));

const filterListeners = [];
// Best first. A combination passes if one of its trials does.
const passing = { trials: [], combinations: [], has: () => false };

// The listener is called when the reader has changed the filter, and not for new data.
const onFilter = (listener) => filterListeners.push(listener);

function applyFilter() {
  const { matchers, problems } = readFilter(filter.value);
  morph(filterProblem, problems.length ? [new Text(problems.join(" "))] : []);
  filter.ariaInvalid = problems.length > 0;
  passing.trials = trials.filter((trial) => matchers.every((matches) => matches(trial)));
  filterReminder.hidden = passing.trials.length === trials.length;
  const counts = [passing.trials, trials].map(({ length }) => whole(length));
  filterReminder.textContent = `Filter: ${counts.join(" of ")} trials`;
  const passed = new Set(passing.trials);
  passing.has = (trial) => passed.has(trial);
  passing.combinations = combinations.filter((one) => one.trials.some(passing.has));
}

filter.oninput = () => {
  applyFilter();
  for (const listener of filterListeners) listener();
};
