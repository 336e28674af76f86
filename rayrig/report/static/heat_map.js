// The goal's metric against two parameters.

const MOST_WRITTEN_COLUMNS = 10; // With more, cells are too narrow for their numbers.
// Least widths in pixels. A narrower screen scrolls.
const HEAT_MAP = { sides: 150, column: 54, range: 68 };

// `parameters` come with their levels, the most important first.
function showHeatMap(parameters, outcomes) {
  const part = find("#heat-map");
  part.hidden = parameters.length < 2;
  if (part.hidden) return;
  const choose = (select, among) => {
    const names = among.map(({ name }) => name);
    const chosen = offer(select, names, names[0], () => showHeatMap(parameters, outcomes));
    return among[names.indexOf(chosen)];
  };
  const [first, second] = part.querySelectorAll("select");
  const across = choose(first, parameters);
  const others = parameters.filter((one) => one !== across);
  drawHeatMap(part.querySelector("figure"), across, choose(second, others), outcomes);
}

function drawHeatMap(frame, across, up, outcomes) {
  const [columns, rows] = [across.levels.labels, up.levels.labels];
  const placeOf = (_, index) => up.levels.of[index] * columns.length + across.levels.of[index];
  const cells = [...Map.groupBy(outcomes, placeOf)].map(([place, own]) => ({
    x: place % columns.length,
    y: Math.floor(place / columns.length),
    median: medianOf(own.map(({ result }) => result)),
    own,
  }));
  const scale = scaleOf(
    cells.map(({ median }) => median),
    data.goal.direction,
  );
  // From 0 for the worst to 1 for the best.
  const heightOf = (value) => 0.5 + worseSign(scale.direction) * (0.5 - shareAlong(scale, value));
  const strength = (value) => (value == null || isOffScale(scale, value) ? null : heightOf(value));
  const layer = (valueOf, settings) => {
    const z = rows.map(() => columns.map(() => null));
    for (const cell of cells) z[cell.y][cell.x] = valueOf(cell);
    return {
      type: "heatmap",
      z,
      zmin: 0,
      zmax: 1,
      xgap: 2,
      ygap: 2,
      hoverinfo: "skip",
      ...settings,
    };
  };
  const ticks = ticksOf(scale);
  const colorbar = {
    title: { text: `median ${plain(goal, 28)}`, side: "right", font: { size: 12 } },
    tickvals: ticks.map(heightOf),
    ticktext: ticks.map(tickText),
    thickness: 10,
    outlinewidth: 0,
    xpad: 4,
    ypad: 0,
  };
  const washes = [themeColor("warn-wash"), themeColor("bad-wash")];
  const traces = [
    layer(({ median }) => strength(median), { colorscale: SCALE, colorbar }),
    layer(({ median }) => (strength(median) == null ? Number(median == null) : null), {
      colorscale: washes.map((color, place) => [place, color]),
      showscale: false,
    }),
    cellTexts(cells, scale, strength, columns.length <= MOST_WRITTEN_COLUMNS),
  ];
  const { isContinuous } = across.levels;
  const column = isContinuous ? HEAT_MAP.range : HEAT_MAP.column;
  const width = HEAT_MAP.sides + column * Math.min(columns.length, MOST_WRITTEN_COLUMNS);
  frame.style.minWidth = `${width}px`;
  draw(frame, `heat map of ${across.name} and ${up.name}`, traces, {
    height: 110 + Math.max(130, 36 * rows.length),
    xaxis: levelAxis(across.name, columns, {
      ticktext: columns.map((label) => plain(label, 28).replace(" to ", "<br>to ")),
      ...(isContinuous && { tickangle: 0, tickfont: { size: 10 } }),
    }),
    yaxis: levelAxis(up.name, rows),
  });
}

function cellTexts(cells, scale, strength, hasRoom) {
  const textOf = ({ median, own }) => {
    const number = median != null && hasRoom ? figure(median) : "";
    const marks = [
      isOffScale(scale, median) && offScaleGlyph(scale),
      brokenCount(own) && `✕${hasRoom ? whole(brokenCount(own)) : ""}`,
    ];
    return [number, marks.filter(Boolean).join(" ")].filter(Boolean).join("<br>");
  };
  const colorOf = ({ median }) => {
    if (strength(median) == null) return median == null ? BAD : WARN;
    return strength(median) > 0.55 ? PAPER : INK;
  };
  const hoverOf = ({ median, own }) => {
    const all = `Median ${figure(median)} of ${countOf(own.length, "combination")}. The first:<br>`;
    return (own.length > 1 ? all : "") + describeOutcome(own[0]);
  };
  return {
    mode: "text",
    x: cells.map(({ x }) => x),
    y: cells.map(({ y }) => y),
    text: cells.map(textOf),
    textfont: { color: cells.map(colorOf), size: 11 },
    customdata: cells.map(({ own }) => own[0].trial.id),
    hovertext: cells.map(hoverOf),
    hoverinfo: "text",
  };
}
