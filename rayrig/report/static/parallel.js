// Parallel coordinates. They are plain lines, since Plotly's own need WebGL, which does not print.

const [LEAST_AXES, MOST_AXES] = [3, 7]; // Of parameters. The metric has one more.
const AXIS_ROOM = 85; // In pixels. A narrower screen scrolls.

// `parameters` come with their levels, the most important first. The metric's axis is before them,
// where a phone shows it without scrolling.
function showParallel(parameters, outcomes, scale) {
  const part = find("#parallel");
  part.hidden = parameters.length < LEAST_AXES;
  if (part.hidden) return;
  const axes = [resultAxis(outcomes, scale), ...parameters.slice(0, MOST_AXES).map(parameterAxis)];
  const frame = part.querySelector("figure");
  frame.style.minWidth = `${AXIS_ROOM * axes.length}px`;
  const edge = shareAlong(scale, offScalePlace(scale));
  const heights = [0, 1, ...(scale.isCut ? [edge] : [])];
  const lines = lineGroups(outcomes, scale).flatMap((group) => parallelTraces(group, axes));
  draw(frame, "parallel coordinates", [...lines, tickLabels(axes)], {
    height: 380,
    showlegend: true,
    xaxis: levelAxis(
      "",
      axes.map(({ name }) => name),
      {
        savedTitle: "parameter",
        range: [-0.6, axes.length - 0.4],
        tickfont: { color: INK },
        showline: false,
      },
    ),
    yaxis: axis("", {
      savedTitle: "value",
      range: [Math.min(...heights) - 0.06, Math.max(...heights) + 0.06],
      showticklabels: false,
      showline: false,
      showgrid: false,
      fixedrange: true,
    }),
    shapes: axes.map((_, x) => ({
      ...{ type: "line", x0: x, x1: x, y0: 0, y1: 1 },
      line: { color: MUTED, width: 1 },
    })),
  });
}

// An axis has `ticks`, each a height from 0 to 1 with its label, and the height of each outcome.
function parameterAxis({ name, values, levels: { isContinuous, labels, of } }) {
  if (isContinuous) {
    const scale = scaleOf(values);
    return {
      name,
      ticks: scaleTicks(scale),
      heightOf: (index) => shareAlong(scale, values[index]),
    };
  }
  const step = 1 / (labels.length - 1);
  return {
    name,
    ticks: thinned(
      labels.map((label, level) => [level * step, label]),
      20,
    ),
    // Lines that share two values would otherwise hide each other.
    heightOf: (index) => of[index] * step + Math.min(0.04, step / 3) * jitter(index),
  };
}

const resultAxis = (outcomes, scale) => ({
  name: goal,
  ticks: scaleTicks(scale),
  heightOf: (index) => shareAlong(scale, placeOn(scale, outcomes[index].result)),
});

const scaleTicks = (scale) =>
  ticksOf(scale).map((tick) => [shareAlong(scale, tick), tickText(tick)]);

// In the order of drawing, so the best are on top.
function lineGroups(outcomes, scale) {
  const all = outcomes.map((outcome, index) => ({ ...outcome, index }));
  const isOff = ({ result }) => isOffScale(scale, result);
  const sound = all.filter((one) => hasResult(one) && !isOff(one));
  const leading = Math.ceil(sound.length / 10);
  const group = (members, most, look, line) => ({ members: thinned(members, most), look, line });
  const dot = (name, color) => ({ name, marker: { color, size: 5 } });
  const faint = (color) => ({ color: alpha(color, 0.55), width: 1 });
  const broken = all.filter((one) => !hasResult(one));
  return [
    group(sound.slice(leading), MOST_DOTS / 2, dot("Others", GREY), faint(GREY)),
    group(broken, MOST_DOTS / 10, BROKEN_LOOK, { ...faint(BAD), dash: "dot" }),
    group(all.filter(isOff), MOST_DOTS / 10, offScaleLook(scale), { ...faint(WARN), dash: "dot" }),
    group(sound.slice(1, leading), MOST_DOTS / 5, dot("Best tenth", ACCENT), faint(ACCENT)),
    group(sound.slice(0, 1), 1, dot("Best", STRONG), { color: STRONG, width: 3 }),
  ].filter(({ members }) => members.length);
}

// All of a group's lines are one trace, and their ends another.
function parallelTraces({ members, look, line }, axes) {
  const lines = {
    mode: "lines",
    x: members.flatMap(() => [...axes.keys(), null]),
    y: members.flatMap(({ index }) => [...axes.map(({ heightOf }) => heightOf(index)), null]),
    line,
    hoverinfo: "skip",
  };
  const ends = outcomeMarkers(members, {
    ...look,
    x: members.map(() => 0),
    y: members.map(({ index }) => axes[0].heightOf(index)),
  });
  return [lines, ends].map((trace) => ({ ...trace, legendgroup: look.name }));
}

function tickLabels(axes) {
  const ticks = axes.flatMap((one, x) => one.ticks.map(([y, label]) => ({ x, y, label })));
  return {
    mode: "text",
    x: ticks.map(({ x }) => x + (x ? 0.03 : -0.05)),
    y: ticks.map(({ y }) => y),
    text: ticks.map(({ label }) => plain(label, 18)),
    textposition: ticks.map(({ x }) => (x ? "middle right" : "middle left")),
    textfont: { color: INK, size: 11 },
    cliponaxis: false,
    hoverinfo: "skip",
  };
}
