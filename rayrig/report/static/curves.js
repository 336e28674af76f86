// Learning curves: of the leaderboard's first combinations, and of one trial alone.

const CURVES_AT_ONCE = 50;

const curveNames = (trial) => Object.keys(trial.curve).filter((name) => name !== "epoch");

const lineMode = (epochs) => (epochs.length > 12 ? "lines" : "lines+markers");

function epochAxis(shown) {
  const areFew = shown.every((trial) => trial.curve.epoch.at(-1) <= 12);
  return axis("epoch", { showline: true, ...(areFew && { dtick: 1 }) });
}

let chosenMetric; // Until the reader chooses one, it is the goal's.

function showCurves(listed) {
  const section = find("#curves");
  const choice = section.querySelector("select");
  const names = [...new Set(trials.flatMap(curveNames))];
  section.hidden = !names.length;
  if (section.hidden) return;
  const metric =
    [chosenMetric, goal, choice.value].find((name) => names.includes(name)) ?? names[0];
  morph(
    choice,
    names.map((name) => new Option(name, name)),
  );
  if (choice.value !== metric) choice.value = metric;
  choice.onchange = () => {
    chosenMetric = choice.value;
    showCurves(listed);
  };
  whenSeen(section, () => drawCurves(section.querySelector("figure"), listed, metric));
}

const isRunning = (trial) => trial.status === "running";

// Running ones may have no rank yet, so they are drawn wherever they stand in the list.
function curvesToDraw(listed, metric) {
  const [first, running] = [[], []];
  for (const combination of listed) {
    const group = first.length < CURVES_AT_ONCE ? first : running;
    if (group === running && !combination.trials.some(isRunning)) continue;
    if (running.length === CURVES_AT_ONCE) break;
    const repeats = combination.trials.filter(
      (trial) => passing.has(trial) && Object.hasOwn(trial.curve, metric),
    );
    if (repeats.length) group.push({ combination, repeats, band: bandOf(repeats, metric) });
  }
  return [...first, ...running];
}

// Out of sight, but no further than a browser can draw.
const withinReach = (scale, value) =>
  isOffScale(scale, value) ? valueAlong(scale, value > scale.high ? 3 : -2) : value;

function meanTrace({ combination: { key, label, lacks }, repeats, band }, index, scale) {
  const [isLeading, isGrowing] = [index < SERIES.length, repeats.some(isRunning)];
  const dash = isGrowing ? "dot" : "solid";
  const name = repeats.length > 1 ? label : repeats[0].label;
  const remark = repeats.some(isFaulty) ? ` (${lacks})` : isGrowing ? ", running" : "";
  const seeds = (count) => `${plain(name)}<br>the mean of ${count} of ${repeats.length} seeds`;
  const look = isLeading
    ? { name: plain(name, 100) + remark, legendgroup: key, mode: lineMode(band.epochs) }
    : { name: `Others${isGrowing ? ", running" : ""}`, legendgroup: dash, mode: "lines" };
  const color = isLeading ? SERIES[index] : isGrowing ? MUTED : alpha(GREY, 0.6);
  return {
    x: band.epochs,
    y: band.mean.map((value) => withinReach(scale, value)),
    meta: key,
    line: { color, width: isLeading ? 2 : 1, dash },
    marker: { size: 5 },
    hovertext: repeats.length > 1 ? band.counts.map(seeds) : plain(name),
    hoverinfo: "x+y+text",
    customdata: band.epochs.map(() => repeats[0].id),
    legendrank: index,
    ...look,
  };
}

// One outline: along the highest seeds, and back along the lowest.
function bandTrace({ combination, band }, index, scale) {
  const known = [...band.epochs.keys()].filter((at) => band.counts[at]);
  const back = known.toReversed();
  return {
    x: [...known, ...back].map((at) => band.epochs[at]),
    y: [...known.map((at) => band.high[at]), ...back.map((at) => band.low[at])].map((value) =>
      withinReach(scale, value),
    ),
    mode: "none",
    fill: "toself",
    fillcolor: alpha(SERIES[index], 0.16),
    legendgroup: combination.key,
    showlegend: false,
    hoverinfo: "skip",
  };
}

// Where a trial's curve leaves the scale, or has its last number before it failed or gave NaN.
function faultTraces(shown, metric, scale) {
  const [ended, offScale] = [[], []];
  for (const trial of shown.flatMap(({ repeats }) => repeats)) {
    const points = curvePoints(trial, metric).filter(([, value]) => value != null);
    const beyond = points.find(([, value]) => isOffScale(scale, value));
    const last = `${plain(trial.label)}: ${figure(points.at(-1)?.[1])} at its end`;
    if (beyond) offScale.push([trial, beyond, last]);
    if (isFaulty(trial) && points.length) {
      ended.push([trial, points.at(-1), `${plain(trial.label)}: ${trial.lack}`]);
    }
  }
  const marks = (name, cases, symbol, color) => ({
    name,
    mode: "markers",
    x: cases.map(([, [epoch]]) => epoch),
    y: cases.map(([, [, value]]) => placeOn(scale, value)),
    marker: { symbol, color, size: 9 },
    customdata: cases.map(([trial]) => trial.id),
    hovertext: cases.map(([, , text]) => text),
    hoverinfo: "text",
  });
  const way = scale.direction === "max" ? "down" : "up";
  return [
    marks("Off the scale", offScale, `triangle-${way}`, WARN),
    marks("Then NaN, or failed", ended, "x", BAD),
  ].filter(({ x }) => x.length);
}

function drawCurves(frame, listed, metric) {
  const shown = curvesToDraw(listed, metric);
  const drawn = shown.flatMap(({ repeats }) => repeats);
  const baseline = metric === goal ? data.leaders.find((bar) => !bar.trial) : undefined;
  const values = drawn.map(({ curve }) => curve[metric].filter(isNumber));
  const scale = curveScale(
    [...values, baseline ? [baseline.value] : []].filter(({ length }) => length),
    metric === goal ? data.goal.direction : "min",
  );
  const means = shown.map((one, index) => meanTrace(one, index, scale));
  const groups = new Set();
  for (const trace of means) {
    trace.showlegend = !groups.has(trace.legendgroup);
    groups.add(trace.legendgroup);
  }
  const bands = shown
    .slice(0, SERIES.length)
    .flatMap((one, index) => (one.repeats.length > 1 ? [bandTrace(one, index, scale)] : []));
  const level = baseline && {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: baseline.value,
    y1: baseline.value,
    line: { color: INK, width: 1, dash: "dash" },
    name: baseline.label,
    showlegend: true,
  };
  const traces = [...bands, ...means.reverse(), ...faultTraces(shown, metric, scale)];
  // A zoom means something else on another kind of axis.
  draw(frame, `curves-${metric}-${scale.isLog}`, traces, {
    fileName: `curves-${metric}`,
    height: 340,
    xaxis: epochAxis(drawn),
    yaxis: scaledAxis(metric, scale),
    showlegend: true,
    shapes: level ? [level] : [],
  });
}

// `loss` and `val_loss`, for example, share one figure.
function curveFamilies(trial) {
  const families = Map.groupBy(curveNames(trial), (name) => name.replace(/^(val|train)_/, ""));
  return [...families].slice(0, 4);
}

function drawFamily(frame, trial, [family, names]) {
  const traces = names.map((name, index) => ({
    name: plain(name),
    x: trial.curve.epoch,
    y: trial.curve[name],
    mode: lineMode(trial.curve.epoch),
    line: { color: SERIES[index], width: 2 },
    marker: { size: 5 },
    hoverinfo: "x+y",
  }));
  draw(frame, `${trial.id}-${family}`, traces, {
    height: 180,
    xaxis: epochAxis([trial]),
    yaxis: axis("", { savedTitle: family, exponentformat: "power" }),
    showlegend: true,
  });
}
