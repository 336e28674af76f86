// The table of trials: sorted by any column, filtered, and shown a page at a time.

const PAGE_LENGTH = 15;
const CONDITION = /^(.+?)(<=|>=|!=|=|<|>)(.+)$/;
const COMPARISONS = {
  "=": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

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
    column("seeds", ({ combination: one }) => one?.incomplete ?? one?.seeds, setting, "seeds"),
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

// Numbers come before text, such as "nan", and empty cells last, whichever way the column is sorted.
function comparer({ value }, direction) {
  const collator = new Intl.Collator("en", { numeric: true });
  const tier = (one) => (isNumber(one) ? 0 : one == null ? 2 : 1);
  return (first, second) => {
    const [a, b] = [value(first), value(second)];
    return tier(a) - tier(b) || direction * (isNumber(a) ? a - b : collator.compare(a, b));
  };
}

function cellOf(trial, { value, format, kind, isText, isFirst }) {
  const text = format(value(trial));
  const classes = [
    kind === "status" ? trial.status : kind,
    kind === "seeds" && trial.combination?.incomplete && "incomplete",
    isText && "text",
    isFirst && "first-of-group",
  ];
  const content = kind === "label" ? element("button", { class: "link" }, trial.label) : text;
  const title = text.length > 30 ? text : null;
  return element("td", { class: classes.filter(Boolean).join(" "), title }, content);
}

const [filter, counter, previous, next, tableHead, tableBody] =
  "input output .previous .next thead tbody".split(" ").map((part) => find(`#leaderboard ${part}`));
// What is listed, and the reader's choices, which outlast a change of the data.
const board = { columns: [], listed: [], sortedBy: null, direction: 1, first: 0 };

function showLeaderboard() {
  board.columns = leaderboardColumns();
  if (!board.columns.some(({ key }) => key === board.sortedBy)) {
    Object.assign(board, { sortedBy: board.columns[0].key, direction: 1 });
  }
  relist();
}

function relist() {
  const { columns, sortedBy, direction } = board;
  const terms = filter.value
    .toLowerCase()
    .replace(/\s*(<=|>=|!=|=|<|>)\s*/g, "$1")
    .split(/\s+/);
  const matchers = terms.filter(Boolean).map((term) => matcher(term, columns));
  const column = columns.find(({ key }) => key === sortedBy);
  board.listed = trials.filter((trial) => matchers.every((matches) => matches(trial)));
  board.listed.sort(comparer(column, direction));
  morph(tableHead, [element("tr", {}, ...columns.map(headerOf))]);
  showPage();
  showCurves(board.listed);
}

function headerOf({ key, name, isText, isFirst }) {
  const classes = [isText && "text", isFirst && "first-of-group"].filter(Boolean).join(" ");
  const way = key !== board.sortedBy ? null : board.direction > 0 ? "ascending" : "descending";
  return element("th", { class: classes, "aria-sort": way }, element("button", {}, name));
}

function showPage() {
  const { columns, listed } = board;
  const last = Math.max(0, Math.ceil(listed.length / PAGE_LENGTH) - 1) * PAGE_LENGTH;
  const first = Math.min(board.first, last);
  const page = listed.slice(first, first + PAGE_LENGTH);
  const rowOf = (trial) => {
    const marks = { "data-trial": trial.id, class: trial.id === selected?.id ? "selected" : null };
    return element("tr", marks, ...columns.map((one) => cellOf(trial, one)));
  };
  morph(tableBody, page.map(rowOf));
  counter.value = page.length
    ? `${whole(first + 1)} to ${whole(first + page.length)} of ${whole(listed.length)}`
    : "No trial matches";
  previous.hidden = next.hidden = trials.length <= PAGE_LENGTH;
  previous.disabled = first === 0;
  next.disabled = first === last;
  previous.onclick = () => turnTo(first - PAGE_LENGTH);
  next.onclick = () => turnTo(first + PAGE_LENGTH);
}

function turnTo(first) {
  board.first = first;
  showPage();
}

filter.oninput = () => {
  board.first = 0;
  relist();
};

tableHead.onclick = (event) => {
  const key = board.columns[event.target.closest("th")?.cellIndex]?.key;
  if (key == null) return;
  const direction = key === board.sortedBy ? -board.direction : 1;
  Object.assign(board, { sortedBy: key, direction, first: 0 });
  relist();
};
