// The goal's metric against a second one, or time or memory, with the Pareto front of the two.
// mltasks/results/trade_off.py finds the same front for the results and the terminal.

const MOST_FRONT_ROWS = 20;
const MEASURED_BY_RAYRIG = {
  seconds: "trialSeconds",
  cpu_seconds: "cpuSeconds",
  peak_memory_mb: "memoryMb",
};

function showTradeOff() {
  const section = find("#trade-off");
  section.hidden = !hasCharts || rankedCombinations.length < 2;
  if (!section.hidden) whenSeen(section, () => drawTradeOff(section));
}

onFilter(showTradeOff);

// A metric of the trainer's goes before a measure of the same name.
function readerOf(name) {
  const index = data.metrics.indexOf(name);
  if (index >= 0) return ({ metrics }) => metrics[index];
  return ({ attempts }) => attempts.at(-1)?.[MEASURED_BY_RAYRIG[name]];
}

function chooseSecond(section) {
  const [metricChoice, wayChoice] = section.querySelectorAll("select");
  const isOnOffer = ({ metric }, place) =>
    place === 0 || ranked.map(readerOf(metric)).some(isNumber);
  const goals = data.second_goals.filter(isOnOffer);
  const names = goals.map(({ metric }) => metric);
  const metric = offer(metricChoice, names, names[0], () => {
    delete wayChoice.dataset.chosen;
    showTradeOff();
  });
  const { direction, is_assumed: isAssumed } = goals[names.indexOf(metric)];
  const way = offer(
    wayChoice,
    ["lower", "higher"],
    direction === "min" ? "lower" : "higher",
    showTradeOff,
  );
  section.querySelector(".assumed").hidden = !isAssumed || "chosen" in wayChoice.dataset;
  return { metric, direction: way === "lower" ? "min" : "max" };
}

function drawTradeOff(section) {
  const second = chooseSecond(section);
  const read = readerOf(second.metric);
  const points = passingOutcomes().flatMap((outcome) => {
    const own = hasResult(outcome) ? outcome.counted : outcome.broken;
    const values = own.map(read).filter(isNumber);
    const isComplete = outcome.isComplete && values.length === own.length;
    // Rounded, so that equal means tie whatever the order of their seeds.
    const mean = Number(meanOf(values).toPrecision(12));
    return values.length ? [{ ...outcome, second: mean, isComplete }] : [];
  });
  const front = paretoFront(points, second.direction);
  const [frame, table, marks] = ["figure", "table", ".marks"].map((part) =>
    section.querySelector(part),
  );
  frame.hidden = table.hidden = !front.length;
  if (!front.length) {
    marks.textContent = `No trial that the filter lets through has both ${goal} and ${second.metric}.`;
    return;
  }
  const scale = resultScale(points);
  morph(marks, marksInWords(points, scale));
  drawFront(frame, points, front, second, scale);
  morph(table, frontTable(front, second));
}

// Best first. None that has diverged counts, and one that lacks a seed only if all of them do.
function paretoFront(all, direction) {
  const results = bestFirst(
    all.map(({ result }) => result),
    data.goal.direction,
  );
  const sound = new Set(withoutDiverged(results, data.goal.direction));
  const points = all.filter(({ result }) => sound.has(result));
  const [x, y] = [worseSign(data.goal.direction), worseSign(direction)];
  const complete = points.filter(({ isComplete }) => isComplete);
  const sorted = (complete.length ? complete : points).toSorted(
    (one, other) => x * (one.result - other.result) || y * (one.second - other.second),
  );
  const front = [];
  for (const point of sorted) {
    const last = front.at(-1);
    const isTie = point.result === last?.result && point.second === last.second;
    if (!last || isTie || y * point.second < y * last.second) front.push(point);
  }
  return front;
}

function drawFront(frame, points, front, { metric, direction }, scale) {
  const across = scaleOf(
    points.filter(hasResult).map(({ second }) => second),
    direction,
  );
  // A trial that broke off early may have taken less than any other.
  const isPlaced = ({ second }) => !isOffScale(across, second);
  const isOff = (point) => isOffScale(scale, point.result) || !isPlaced(point);
  const markers = (all, settings) => {
    const shown = thinned(all);
    const hoverOf = (point) =>
      `${describeOutcome(point)}<br>${plain(metric)} ${figure(point.second)}`;
    const clamped = ({ second }) => Math.min(Math.max(second, across.low), across.high);
    return outcomeMarkers(shown, {
      x: shown.map((point) => (hasResult(point) ? placeOn(across, point.second) : clamped(point))),
      y: shown.map(({ result }) => placeOn(scale, result)),
      hovertext: shown.map(hoverOf),
      ...settings,
    });
  };
  const onFront = new Set(front);
  const kindOf = (point) => {
    if (!hasResult(point)) return "broken";
    if (isOff(point)) return "off";
    return onFront.has(point) ? "front" : point.isComplete ? "others" : "incomplete";
  };
  const { others = [], incomplete = [], off = [], broken = [] } = Object.groupBy(points, kindOf);
  const size = points.length > 60 ? 5 : 7;
  const traces = [
    markers(others, { name: "Others", marker: { color: GREY, size } }),
    markers(incomplete, {
      name: "Lacks a seed",
      marker: { color: MUTED, size, symbol: "circle-open" },
    }),
    markers(front, {
      name: "Pareto front",
      legendrank: 0,
      mode: "lines+markers",
      line: { color: ACCENT, width: 1.5, shape: "vh" },
      marker: { color: ACCENT, size: 9 },
    }),
    markers(off, offScaleLook(scale)),
    markers(broken, BROKEN_LOOK),
  ];
  draw(frame, `trade-off with ${metric} ${direction}`, traces.filter(hasPoints), {
    height: 340,
    showlegend: true,
    xaxis: fixedAxis(metric, across),
    yaxis: fixedAxis(goal, scale),
  });
}

function frontTable(front, { metric }) {
  const row = (tag, attributes, [label, ...numbers]) =>
    element(
      "tr",
      attributes,
      element(tag, { class: "text" }, label),
      ...numbers.map((number) => element(tag, {}, number)),
    );
  const shown = thinned(front, MOST_FRONT_ROWS);
  const count = shown.length < front.length ? `, ${shown.length} of ${whole(front.length)}` : "";
  const rows = shown.map(({ trial, combination: { label }, result, second }) => {
    const link = element("button", { class: "link", title: label }, label);
    return row("td", { "data-trial": trial.id }, [link, figure(result), figure(second)]);
  });
  return [
    element("thead", {}, row("th", {}, [`On the front${count}`, goal, metric])),
    element("tbody", {}, ...rows),
  ];
}
