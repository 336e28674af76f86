// The table of trials: sorted by any column, filtered, and shown a page at a time.

const PAGE_LENGTH = 15;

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

const [counter, previous, next, tableHead, tableBody] =
  "output .previous .next thead tbody".split(" ").map((part) => find(`#leaderboard ${part}`));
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
  const column = columns.find(({ key }) => key === sortedBy);
  board.listed = passing.trials.toSorted(comparer(column, direction));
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

onFilter(() => {
  board.first = 0;
  relist();
});

tableHead.onclick = (event) => {
  const key = board.columns[event.target.closest("th")?.cellIndex]?.key;
  if (key == null) return;
  const direction = key === board.sortedBy ? -board.direction : 1;
  Object.assign(board, { sortedBy: key, direction, first: 0 });
  relist();
};
