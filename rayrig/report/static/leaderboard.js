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

// `onList` is called whenever the listed trials or their order change.
function showLeaderboard(onList) {
  const [input, output, previous, next, head, body] = "input output .previous .next thead tbody"
    .split(" ")
    .map((part) => find(`#leaderboard ${part}`));
  const columns = leaderboardColumns();
  let [sortedBy, direction, listed] = [columns[0], 1, trials];

  function turnTo(first) {
    const page = listed.slice(first, first + PAGE_LENGTH);
    const rowOf = (trial) =>
      element("tr", { "data-trial": trial.id }, ...columns.map((one) => cellOf(trial, one)));
    body.replaceChildren(...page.map(rowOf));
    output.value = page.length
      ? `${whole(first + 1)} to ${whole(first + page.length)} of ${whole(listed.length)}`
      : "No trial matches";
    previous.hidden = next.hidden = trials.length <= PAGE_LENGTH;
    previous.disabled = first === 0;
    next.disabled = first + PAGE_LENGTH >= listed.length;
    previous.onclick = () => turnTo(first - PAGE_LENGTH);
    next.onclick = () => turnTo(first + PAGE_LENGTH);
  }

  function relist() {
    const terms = input.value
      .toLowerCase()
      .replace(/\s*(<=|>=|!=|=|<|>)\s*/g, "$1")
      .split(/\s+/);
    const matchers = terms.filter(Boolean).map((term) => matcher(term, columns));
    listed = trials.filter((trial) => matchers.every((matches) => matches(trial)));
    listed.sort(comparer(sortedBy, direction));
    headers.forEach((header, index) => {
      header.ariaSort =
        columns[index] !== sortedBy ? null : direction > 0 ? "ascending" : "descending";
    });
    turnTo(0);
    onList(listed);
  }

  const headers = columns.map((column) => {
    const classes = [column.isText && "text", column.isFirst && "first-of-group"].filter(Boolean);
    const header = element("th", { class: classes.join(" ") }, element("button", {}, column.name));
    header.onclick = () => {
      [sortedBy, direction] = [column, column === sortedBy ? -direction : 1];
      relist();
    };
    return header;
  });
  head.append(element("tr", {}, ...headers));
  input.oninput = relist;
  relist();
}
