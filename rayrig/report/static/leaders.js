// The leading combinations and the baselines as bars, with the spread over seeds.

const MOST_SEED_DOTS = 30;
const LETTER_WIDTH = 6.6; // In pixels, about.

// Two digits of a deviation are more than a few seeds can tell.
const withSpread = ({ mean, deviation }) =>
  figure(mean) + (isNumber(deviation) ? ` ± ${setting(Number(deviation.toPrecision(2)))}` : "");

const seedsOf = ({ trials: own, seeds }) =>
  own.length > 1 && seeds <= MOST_SEED_DOTS ? own.slice(0, seeds) : [];

const isOnScale = (scale, { mean }) => isNumber(mean) && !isOffScale(scale, mean);

// An error bar or a seed may pass the longest bar, but not by so much that it flattens the bars.
function leadersRange(bars, scale) {
  const ends = bars
    .filter((bar) => isOnScale(scale, bar))
    .flatMap((bar) => [
      ...(isNumber(bar.deviation) ? [bar.mean - bar.deviation, bar.mean + bar.deviation] : []),
      ...seedsOf(bar).map(({ result }) => result),
    ]);
  const reach = scale.high - scale.low || 1;
  const low = Math.max(Math.min(scale.low, ...ends), scale.low - reach);
  const high = Math.min(Math.max(scale.high, ...ends), scale.high + reach);
  const margin = (high - low || 1) / 50;
  return [low && low - margin, high + margin];
}

// Above a bar stand its label and its result, and below it what it lacks.
function leaderNotes(bar, place, scale, letters) {
  const remark = isOnScale(scale, bar) ? "" : ", off the scale";
  const result = isNumber(bar.mean) ? withSpread(bar) + remark : "";
  const note = (text, side, more) => ({
    text,
    xref: "paper",
    x: Number(side === "right"),
    xanchor: side,
    y: place,
    yshift: 17,
    showarrow: false,
    font: { color: INK },
    ...more,
  });
  const font = { color: bar.trials.some(isFaulty) ? BAD : MUTED, size: 11 };
  const lacks = result ? `${bar.incomplete} seeds: ${bar.lacks}` : bar.lacks;
  return [
    note(plain(bar.label, Math.max(12, letters - result.length - 6)), "left"),
    ...(result ? [note(result, "right")] : []),
    ...(bar.lacks ? [note(lacks, "left", { yshift: result ? -16 : 0, font })] : []),
  ];
}

function showLeaders() {
  const frame = find("#leaders");
  const bars = data.leaders.map(({ label, value, trial }) => ({
    id: trial,
    ...(trial ? trialById.get(trial).combination : { label, mean: value, trials: [] }),
  }));
  const scale = barScale(
    bars.map(({ mean }) => mean),
    data.goal.direction,
  );
  const hasSpread = bars.some(({ deviation }) => deviation != null);
  // For null, Plotly would draw an error bar of length 0.
  const deviations = bars.map((bar) => bar.deviation ?? "none");
  const means = {
    type: "bar",
    name: hasSpread ? "Mean ± standard deviation" : plain(goal),
    orientation: "h",
    x: bars.map((bar) => (isOnScale(scale, bar) ? bar.mean : null)),
    width: 0.36,
    error_x: { array: deviations, color: INK, thickness: 1.2, width: 4 },
    marker: { color: bars.map(({ id }, place) => (!id ? GREY : place ? PALE : ACCENT)) },
    customdata: bars.map(({ id }) => id),
    hoverinfo: "none",
  };
  const range = leadersRange(bars, scale);
  const dots = bars
    .flatMap((bar, place) => seedsOf(bar).map((trial) => ({ trial, place })))
    .filter(({ trial }) => trial.result >= range[0] && trial.result <= range[1]);
  const seeds = {
    name: "A seed",
    mode: "markers",
    x: dots.map(({ trial }) => trial.result),
    y: dots.map(({ place }) => place),
    marker: { size: 7, color: INK, line: { color: PAPER, width: 1 } },
    customdata: dots.map(({ trial }) => trial.id),
    hovertext: dots.map(({ trial }) => `${plain(trial.label)}: ${figure(trial.result)}`),
    hoverinfo: "text",
  };
  frame.onresize = showLeaders;
  const letters = Math.floor(frame.clientWidth / LETTER_WIDTH);
  const step = bars.some(({ incomplete }) => incomplete) ? 52 : 38;
  draw(frame, "best", dots.length ? [means, seeds] : [means], {
    height: 60 + step * bars.length,
    showlegend: hasSpread,
    annotations: bars.flatMap((bar, place) => leaderNotes(bar, place, scale, letters)),
    xaxis: axis(goal, {
      range,
      exponentformat: "power",
      showgrid: false,
      showline: true,
      fixedrange: true,
    }),
    yaxis: axis("", {
      savedTitle: "combination",
      range: [bars.length - 0.4, -0.75],
      showticklabels: false,
      showgrid: false,
      fixedrange: true,
    }),
  });
}
