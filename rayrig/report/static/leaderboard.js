// The table of combinations, each of which opens into its trials: sorted by any column, filtered,
// and shown a page at a time.

const PAGE_LENGTH = 15;
const PRINTED_LENGTH = 200;
const MOST_OPENED = 100; // Of one combination's trials.

const [counter, previous, next, tableHead, tableBody] = "output .previous .next thead tbody"
  .split(" ")
  .map((part) => find(`#leaderboard ${part}`));
// What is listed, and the reader's choices, which outlast a change of the data.
const board = { columns: [], listed: [], sortedBy: null, direction: 1, first: 0, opened: new Set() };

const collator = new Intl.Collator("en", { numeric: true });

// Numbers come before text, such as "nan", and empty cells last, whichever way the column is sorted.
function sorted(items, value) {
  const tier = (one) => (isNumber(one) ? 0 : one == null ? 2 : 1);
  const order = (a, b) => (isNumber(a) ? a - b : collator.compare(a, b));
  return items
    .map((item) => [value(item), item])
    .sort(([a], [b]) => tier(a) - tier(b) || board.direction * order(a, b))
    .map(([, item]) => item);
}

const sortedColumn = () => board.columns.find(({ key }) => key === board.sortedBy);

// A combination of one trial is that trial's line.
const valueIn = (column) => (combination) =>
  combination.planned > 1 ? column.overall(combination) : column.value(combination.trials[0]);

function showLeaderboard() {
  board.columns = leaderboardColumns().filter(({ isListed }) => isListed);
  if (!sortedColumn()) Object.assign(board, { sortedBy: board.columns[0].key, direction: 1 });
  relist();
}

function relist() {
  board.listed = sorted(passing.combinations, valueIn(sortedColumn()));
  morph(tableHead, [element("tr", {}, ...board.columns.map(headerOf))]);
  showPage();
  showCurves(board.listed);
}

const classOf = (...names) => names.filter(Boolean).join(" ") || null;

function headerOf({ key, name, isText, isFirst }) {
  const classes = classOf(isText && "text", isFirst && "first-of-group");
  const way = key !== board.sortedBy ? null : board.direction > 0 ? "ascending" : "descending";
  return element("th", { class: classes, "aria-sort": way }, element("button", {}, name));
}

function cellOf({ kind, isText, isFirst }, text, { mark, button = {} } = {}) {
  const classes = classOf(kind, mark, isText && "text", isFirst && "first-of-group");
  const content = kind === "label" ? element("button", { class: "link", ...button }, text) : text;
  return element("td", { class: classes, title: text.length > 30 ? text : null }, content);
}

function combinationLine(combination) {
  const { key, lacks, trials: own } = combination;
  const warning = own.some(isFaulty) ? "failed" : "pending";
  const marks = { status: lacks ? warning : "done", seeds: lacks && "incomplete" };
  const button = { "aria-expanded": board.opened.has(key) };
  const cells = board.columns.map((column) => {
    const text = column.shown?.(combination) ?? column.format(column.overall(combination));
    return cellOf(column, text, { mark: marks[column.kind], button });
  });
  return element("tr", { "data-combination": key }, ...cells);
}

function trialLine(trial) {
  const isRepeat = trial.combination.planned > 1;
  const textOf = (column) => {
    if (column.kind === "status") return isFaulty(trial) ? trial.lack : trial.status;
    if (!isRepeat) return column.shown?.(trial.combination) ?? column.format(column.value(trial));
    if (column.kind === "label") return `seed ${trial.seed}`;
    return column.isShared ? "" : column.format(column.value(trial));
  };
  const marks = { status: isFaulty(trial) ? "failed" : trial.status };
  const cells = board.columns.map((one) => cellOf(one, textOf(one), { mark: marks[one.kind] }));
  const classes = classOf(isRepeat && "repeat", trial.id === selected?.id && "selected");
  return element("tr", { "data-trial": trial.id, class: classes }, ...cells);
}

const noteLine = (text) =>
  element("tr", {}, element("td", { class: "text note", colspan: board.columns.length }, text));

function linesOf(combination) {
  if (combination.planned === 1) return [trialLine(combination.trials[0])];
  if (!board.opened.has(combination.key)) return [combinationLine(combination)];
  const own = sorted(combination.trials.filter(passing.has), sortedColumn().value);
  const shown = own.slice(0, MOST_OPENED);
  const left = combination.planned - shown.length;
  return [
    combinationLine(combination),
    ...shown.map(trialLine),
    ...(left ? [noteLine(`The line above them also counts ${whole(left)} not shown here.`)] : []),
  ];
}

function showPage() {
  const { listed } = board;
  const last = Math.max(0, Math.ceil(listed.length / PAGE_LENGTH) - 1) * PAGE_LENGTH;
  const first = isPrinting ? 0 : Math.min(board.first, last);
  const page = listed.slice(first, first + (isPrinting ? PRINTED_LENGTH : PAGE_LENGTH));
  const unprinted = isPrinting && listed.length - page.length;
  morph(tableBody, [
    ...page.flatMap(linesOf),
    ...(unprinted ? [noteLine(`${whole(unprinted)} more are in results.csv.`)] : []),
  ]);
  counter.value = page.length
    ? `${whole(first + 1)} to ${whole(first + page.length)} of ${whole(listed.length)}`
    : "No trial matches";
  previous.hidden = next.hidden = combinations.length <= PAGE_LENGTH;
  previous.disabled = first === 0;
  next.disabled = first === last;
  previous.onclick = () => turnTo(first - PAGE_LENGTH);
  next.onclick = () => turnTo(first + PAGE_LENGTH);
  find("#about-repeats").hidden = trials.length === combinations.length;
}

function turnTo(first) {
  board.first = first;
  showPage();
}

onFilter(() => {
  board.first = 0;
  relist();
});

document.addEventListener("reflow", showPage);

tableHead.onclick = (event) => {
  const key = board.columns[event.target.closest("th")?.cellIndex]?.key;
  if (key == null) return;
  const direction = key === board.sortedBy ? -board.direction : 1;
  Object.assign(board, { sortedBy: key, direction, first: 0 });
  relist();
};

tableBody.onclick = (event) => {
  const key = event.target.closest("[data-combination]")?.dataset.combination;
  if (key == null) return;
  if (!board.opened.delete(key)) board.opened.add(key);
  showPage();
};
