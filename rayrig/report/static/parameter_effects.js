// Which parameter matters: the verdict, the importances, and the metric against each parameter.

const MOST_PARAMETERS = 12;
const [MOST_NARROW_LEVELS, MOST_LEVELS] = [12, 40]; // Along the axis of a small chart, and of any.

function showEffects() {
  const section = find("#effects");
  section.hidden = !(hasCharts && data.varied.length && rankedCombinations.length);
  if (!section.hidden) whenSeen(section, () => drawEffects(section));
}

onFilter(showEffects);

function drawEffects(section) {
  const outcomes = passingOutcomes();
  const scale = resultScale(outcomes);
  const judged = outcomes.filter((one) => hasResult(one) || one.broken.some(isDiverged));
  const importances = importancesOf(columnsOf(judged), judged.map(badnessOf));
  const place = ({ name }) => importances.findIndex((one) => one.name === name) + 1 || Infinity;
  const parameters = columnsOf(outcomes)
    .map((column) => ({ ...column, levels: levelsOf(column.values, MOST_VALUES) }))
    .filter(({ levels: { labels } }) => labels.length > 1 && labels.length <= MOST_LEVELS)
    .sort((one, other) => place(one) - place(other));
  const isContest = importances.length > 1;
  const verdict = isContest ? verdictOf(importances, judged.length) : "";
  section.querySelector(".verdict").textContent = parameters.length
    ? verdict
    : verdict || "No parameter varies among the finished trials that the filter lets through.";
  morph(section.querySelector(".marks"), parameters.length ? marksInWords(outcomes, scale) : []);
  find("#importance").hidden = !isContest;
  if (isContest) drawImportances(find("#importance figure"), importances);
  drawParameters(section.querySelector(".multiples"), parameters, outcomes, scale);
  showHeatMap(parameters, outcomes);
  showParallel(parameters, outcomes, scale);
}

const columnsOf = (outcomes) =>
  data.varied.map((name, index) => ({
    name,
    values: outcomes.map(({ combination }) => combination.params[index]),
  }));

// NaN from any seed is the worst result.
const badnessOf = ({ result, broken }) =>
  broken.some(isDiverged) ? Infinity : worseSign(data.goal.direction) * result;

function verdictOf([first, second], count) {
  const among = `the ranking of ${countOf(count, "combination")} by ${goal}`;
  if (first.share == null) return "There are too few combinations to judge the parameters by.";
  if (first.share < 0.1 && !first.isClear) return `No single parameter explains much of ${among}.`;
  const share = `${percent(first.share)} of ${among}`;
  if (!first.isClear)
    return `${first.name} leads: it explains ${share}, though that could be chance.`;
  const next = second.isClear ? `, and ${second.name} ${percent(second.share)}` : "";
  if (second.isClear && second.share > 0.8 * first.share) {
    return `${first.name} and ${second.name} matter most: ${first.name} explains ${share}${next}.`;
  }
  const isDecisive = first.share >= 0.5 && first.share >= 2 * second.share;
  return `${first.name} ${isDecisive ? "is decisive" : "matters most"}: it explains ${share}${next}.`;
}

function drawImportances(frame, importances) {
  const shown = importances.slice(0, MOST_PARAMETERS).map((one, place) => ({ ...one, place }));
  const bars = (name, color, own) => ({
    type: "bar",
    orientation: "h",
    name,
    x: own.map(({ share }) => share ?? 0),
    y: own.map(({ place }) => place),
    text: own.map(({ share }) =>
      share == null ? "too few combinations to judge" : percent(share),
    ),
    marker: { color },
    width: 0.7,
    textposition: "outside",
    textfont: { color: INK },
    cliponaxis: false,
    hoverinfo: "skip",
  });
  const { true: clear = [], false: unclear = [] } = Object.groupBy(shown, (one) => one.isClear);
  const traces = [bars("Beyond chance", ACCENT, clear), bars("Could be chance", GREY, unclear)];
  draw(frame, "importance", traces.filter(hasPoints), {
    height: 60 + 24 * shown.length,
    margin: { l: 8, r: 44, t: 8, b: 8 },
    barmode: "overlay",
    showlegend: true,
    xaxis: axis("share of the ranking explained", {
      range: [0, 1],
      tickformat: ".0%",
      fixedrange: true,
    }),
    yaxis: levelAxis(
      "",
      shown.map(({ name }) => name),
      { savedTitle: "parameter", range: [shown.length - 0.5, -0.5], ticklabelstandoff: 6 },
    ),
  });
}

const hasPoints = ({ x }) => x.length > 0;

// Its labels stand at 0, 1, 2 and so on.
const levelAxis = (title, labels, settings) =>
  axis(title, {
    type: "linear",
    tickvals: labels.map((_, level) => level),
    ticktext: labels.map((label) => plain(label, 28)),
    range: [-0.5, labels.length - 0.5],
    showgrid: false,
    fixedrange: true,
    ...settings,
  });

function drawParameters(frames, parameters, outcomes, scale) {
  const shown = parameters.slice(0, MOST_PARAMETERS);
  morph(
    frames,
    shown.map(() => element("figure", {})),
  );
  shown.forEach((parameter, index) => {
    const frame = frames.children[index];
    frame.classList.toggle("many-levels", parameter.levels.labels.length > MOST_NARROW_LEVELS);
    drawParameter(frame, parameter, outcomes, scale);
  });
}

function drawParameter(frame, { name, values, levels }, outcomes, scale) {
  const { isContinuous, labels, of } = levels;
  const points = outcomes.map((outcome, index) => ({
    ...outcome,
    level: of[index],
    x: isContinuous ? values[index] : of[index],
  }));
  const isOff = ({ result }) => isOffScale(scale, result);
  const onScale = thinned(points.filter((point) => hasResult(point) && !isOff(point)));
  const dots = outcomeMarkers(onScale, {
    name: "Combination",
    x: onScale.map(({ x }, index) => (isContinuous ? x : x + 0.4 * jitter(index))),
    y: onScale.map(({ result }) => result),
    marker: { color: ACCENT, size: onScale.length > 60 ? 4 : 7, opacity: 0.7 },
  });
  const [off, broken] = [points.filter(isOff), points.filter((point) => point.broken.length)];
  const aside = isContinuous || !off.length || !broken.length ? 0 : 0.18;
  const traces = [
    dots,
    medianMarks(points, isContinuous, scale),
    edgeMarks(off, -aside, scale, (own) => own.length, offScaleLook(scale)),
    edgeMarks(broken, aside, scale, brokenCount, BROKEN_LOOK),
  ];
  draw(frame, `effect of ${name}`, traces.filter(hasPoints), {
    height: 240,
    xaxis: isContinuous ? fixedAxis(name, scaleOf(values)) : levelAxis(name, labels),
    yaxis: fixedAxis(goal, scale),
  });
}

function medianMarks(points, isContinuous, scale) {
  const medians = [...Map.groupBy(points.filter(hasResult), ({ level }) => level).values()]
    .map((own) => ({
      x: medianOf(own.map(({ x }) => x)),
      y: medianOf(own.map(({ result }) => result)),
    }))
    .filter(({ y }) => !isOffScale(scale, y))
    .sort((one, other) => one.x - other.x);
  return {
    name: "Median",
    mode: "lines",
    x: medians.flatMap(({ x }) => (isContinuous ? [x] : [x - 0.3, x + 0.3, null])),
    y: medians.flatMap(({ y }) => (isContinuous ? [y] : [y, y, null])),
    line: { color: INK, width: 1.5 },
    hoverinfo: "skip",
  };
}

// One mark for all that have the same value of the parameter, with their number if it is not 1.
function edgeMarks(points, aside, scale, count, look) {
  const groups = thinned([...Map.groupBy(points, ({ x }) => x).values()], MOST_DOTS / 3);
  const others = ({ length }) => (length > 1 ? `<br>and ${countOf(length - 1, "other")}` : "");
  return {
    ...look,
    mode: groups.length > MOST_NARROW_LEVELS ? "markers" : "markers+text", // More would overlap.
    x: groups.map(([{ x }]) => x + aside),
    y: groups.map(() => offScalePlace(scale)),
    text: groups.map((own) => (count(own) > 1 ? whole(count(own)) : "")),
    textposition: "middle right",
    textfont: { color: look.marker.color, size: 10 },
    cliponaxis: false,
    customdata: groups.map(([{ trial }]) => trial.id),
    hovertext: groups.map((own) => describeOutcome(own[0]) + others(own)),
    hoverinfo: "text",
  };
}
