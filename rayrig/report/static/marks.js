// What the timeline draws: a bar for each attempt, and a line for each measure.

const MOST_LABELS = 80; // Of a node. More would not fit, and measuring them is slow.
const LETTERS_ACROSS = 120; // About as many fit along the time axis.
const ENDINGS = {
  done: { name: "Done (a stronger blue is better)", color: ACCENT },
  stopped: { name: "Stopped early", color: GREY },
  running: { name: "Running", color: GOOD },
  failed: { name: "Failed", color: BAD },
  lost: {
    name: "Lost",
    color: WARN,
    pattern: { shape: "/", size: 6, fgcolor: mix(PAPER, WARN, 0.6), bgcolor: mix(PAPER, WARN, 0.2) },
  },
};
const LINES = {
  cpuPeak: { name: "CPU, peak", color: RULE, fill: GRID, unit: "%", width: 0.5 },
  cpu: { name: "CPU", color: MUTED, fill: alpha(MUTED, 0.2), unit: "%" },
  gpu: { name: "GPU", color: SERIES[1], unit: "%" },
  memory: { name: "Memory", color: SERIES[4], unit: "%", width: 1.8 },
  received: { name: "Received", color: SERIES[2], unit: " MB/s", panel: "network" },
  sent: { name: "Sent", color: SERIES[6], unit: " MB/s", panel: "network" },
};

// A line's points in Unix time, each stretch followed by a null so that nothing joins them.
function pointsOf(node, key) {
  const [x, y] = [[], []];
  for (const { start, step, values } of node.lines.filter((lines) => lines.values[key])) {
    [...values[key], null].forEach((value, index) => {
      x.push(start + (index + 0.5) * step);
      y.push(value);
    });
  }
  return { x, y };
}

function barTraces(attempts, yaxis, shade, describe) {
  return Object.entries(ENDINGS).flatMap(([ending, { name, color, pattern }]) => {
    const bars = attempts.filter((attempt) => attempt.ending === ending);
    if (!bars.length) return [];
    const fills = bars.map((bar) => (ending === "done" ? shade(bar) : color));
    return {
      type: "bar",
      orientation: "h",
      legendgroup: name,
      showlegend: false,
      yaxis,
      y: bars.map((bar) => bar.slot),
      base: bars.map((bar) => clock(bar.started)),
      x: bars.map((bar) => 1000 * bar.seconds),
      width: bars.map((bar) => (bar.slots ?? 1) - 0.14),
      marker: {
        color: ending === "done" ? fills : color,
        pattern,
        line: {
          color: bars.map((bar, index) => (isSliver(bar) ? fills[index] : PAPER)),
          width: bars.length > 300 ? 0 : 0.8,
        },
      },
      text: bars.length > MOST_LABELS ? undefined : bars.map(barLabel),
      textposition: "inside",
      insidetextanchor: "middle",
      textangle: 0,
      textfont: { size: 10, ...(pattern && { color: INK }) },
      customdata: bars.map((bar) => bar.trial.id),
      hovertext: bars.map(describe),
      hoverinfo: "text",
    };
  });
}

// An outline would hide so short a bar.
const isSliver = (bar) => bar.seconds < secondsShown() / 400;

// Plotly hides a label until its bar is wide enough, so a short bar of the best has only its star.
function barLabel({ trial, number, ending, seconds }) {
  const text = plain(trial.label) + (number > 1 ? ", retry" : ending === "lost" ? ", lost" : "");
  if (trial.rank !== 1 || number !== trial.attempts.length) return text;
  return seconds / secondsShown() > text.length / LETTERS_ACROSS ? `★ ${text}` : "★";
}

function lineTraces(node, panels) {
  return Object.entries(LINES).flatMap(
    ([key, { name, color, fill, unit, width = 1.1, panel = "cpu" }]) => {
      const { x, y } = pointsOf(node, key);
      if (!x.length) return [];
      const points = { x: x.map(clock), y };
      const shared = { mode: "lines", legendgroup: name, showlegend: false, yaxis: panels[panel] };
      const line = { ...shared, ...points, name, line: { color, width } };
      line.hovertemplate = `${name} %{y}${unit} at %{x|%H:%M:%S}<extra></extra>`;
      const area = {
        ...shared,
        ...grounded(points),
        mode: "none",
        fill: "tozeroy",
        fillcolor: fill,
        hoverinfo: "skip",
      };
      return fill ? [area, line] : [line];
    },
  );
}

// Plotly fills straight across a gap, so an area drops to the axis on both sides of one.
function grounded({ x, y }) {
  const area = { x: [], y: [] };
  y.forEach((value, index) => {
    if (value == null) return;
    const heights = [
      ...(y[index - 1] == null ? [0] : []),
      value,
      ...(y[index + 1] == null ? [0] : []),
    ];
    area.x.push(...heights.map(() => x[index]));
    area.y.push(...heights);
  });
  return area;
}

// One entry for each kind of bar and line that is drawn, whichever nodes have it.
function legendOf(traces) {
  const drawn = ({ name }) => traces.some((trace) => trace.legendgroup === name);
  const entry = (name) => ({ name, legendgroup: name, x: [null], y: [null] });
  return [
    ...Object.values(ENDINGS)
      .filter(drawn)
      .map(({ name, color, pattern }) => ({
        ...entry(name),
        type: "bar",
        marker: { color, pattern },
      })),
    ...Object.values(LINES)
      .filter(drawn)
      .map(({ name, color }) => ({ ...entry(name), mode: "lines", line: { color } })),
  ];
}
