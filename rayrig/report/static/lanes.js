// Some nodes' slots over their CPU, memory and network, all on one time axis.

const HEIGHTS = {
  top: 2,
  title: 24,
  slot: 21,
  slots: 190,
  cpu: 62,
  network: 30,
  between: 9,
  bottom: 62,
};

// Stacks panels from the top, in pixels, and gives Plotly its fractions once the height is known.
class Stack {
  height = 0;
  panels = [];

  add(height, settings) {
    this.panels.push({ top: this.height, height, settings });
    this.height += height + HEIGHTS.between;
    return `y${this.panels.length > 1 ? this.panels.length : ""}`;
  }

  axes() {
    const entries = this.panels.map(({ top, height, settings }, index) => [
      `yaxis${index ? index + 1 : ""}`,
      axis("", {
        domain: [1 - (top + height) / this.height, 1 - top / this.height],
        fixedrange: true,
        automargin: false,
        tickfont: { size: 10 },
        ...settings,
      }),
    ]);
    return Object.fromEntries(entries);
  }
}

function drawLanes(nodes, attempts, shade, describe) {
  const stack = new Stack();
  const [traces, shapes, annotations] = [[], [], []];
  for (const node of nodes) {
    stack.height += HEIGHTS.title;
    const panels = addPanels(stack, node, nodes.length > 1 ? 1 : 2);
    const wide = { slot: (node.slots - 1) / 2, slots: node.slots };
    const own = attempts
      .filter((attempt) => (attempt.trial.alone ? node.slots : attempt.node === node.name))
      .map((attempt) => (attempt.trial.alone ? { ...attempt, ...wide } : attempt));
    traces.push(...barTraces(own, panels.slots, shade, describe), ...lineTraces(node, panels));
    // Plotly leaves out a panel that has no trace, such as that of a node with no trial yet.
    traces.push(...Object.values(panels).map((yaxis) => ({ yaxis, x: [], showlegend: false })));
    const place = { xref: "paper", x: 0, yref: `${Object.values(panels)[0]} domain`, y: 1 };
    const label = { xanchor: "left", yanchor: "bottom", showarrow: false };
    annotations.push({
      ...place,
      ...label,
      text: `<b>${plain(node.name)}</b>`,
      font: { size: 13, color: INK },
    });
    shapes.push(...bands(node, own, panels));
  }
  draw(find("#lanes"), "timeline", [...traces, ...legendOf(traces)], {
    ...stack.axes(),
    xaxis: { ...timeAxis(), anchor: "free", position: 0, automargin: false },
    height: stack.height + HEIGHTS.top + HEIGHTS.bottom,
    margin: { l: 72, r: 8, t: HEIGHTS.top, b: HEIGHTS.bottom },
    barmode: "overlay",
    showlegend: true,
    fileName: nodes.length < data.nodes.length ? `timeline-from-${nodes[0].name}` : "timeline",
    uniformtext: { mode: "hide", minsize: 9 },
    shapes,
    annotations,
  });
}

function addPanels(stack, node, zoom) {
  const panels = {};
  if (node.slots) {
    const every = Math.ceil((node.slots * 14) / HEIGHTS.slots);
    panels.slots = stack.add(Math.min(node.slots * HEIGHTS.slot, HEIGHTS.slots), {
      range: [node.slots - 0.5, -0.5],
      savedTitle: "trials",
      tickprefix: "slot ",
      tick0: 0,
      dtick: every,
      showgrid: false,
    });
  }
  if (node.lines.length || node.gaps.length || !node.slots) {
    const rates = ["received", "sent"].flatMap((key) => pointsOf(node, key).y);
    const most = Math.max(0.01, ...rates);
    panels.cpu = stack.add(zoom * HEIGHTS.cpu, {
      savedTitle: "in use",
      range: [0, 104],
      tickvals: [0, 50, 100],
      ticksuffix: "%",
    });
    panels.network = stack.add(zoom * HEIGHTS.network, {
      savedTitle: "net",
      range: [-0.04 * most, 1.25 * most],
      tickvals: [Number(most.toPrecision(2))],
      ticksuffix: " MB/s",
    });
  }
  return panels;
}

function bands(node, attempts, { slots, cpu, network }) {
  const gaps = node.gaps.map(([from, to]) =>
    band(from, to, [cpu, network], "no data", alpha(BAD, 0.08), BAD),
  );
  const waits = (slots ? data.periods : []).flatMap(([requested, scheduling, ended]) => {
    const first = attempts.find(({ started }) => started >= scheduling && started <= ended);
    return [
      band(requested, scheduling, [slots], "set-up", alpha(MUTED, 0.1), MUTED),
      first ? band(scheduling, first.started, [slots], "start-up", alpha(ACCENT, 0.07), MUTED) : [],
    ];
  });
  return [...gaps, ...waits].flat();
}

// Shades a stretch of some panels, and names it in the first if there is room.
function band(from, to, panels, text, fillcolor, color) {
  return panels.map((panel, index) => ({
    type: "rect",
    name: text,
    x0: clock(from),
    x1: clock(to),
    yref: `${panel} domain`,
    y0: 0,
    y1: 1,
    fillcolor,
    line: { width: 0 },
    label: {
      text: index === 0 && to - from > secondsShown() / 20 ? text : "",
      textposition: text === "set-up" ? "middle right" : "middle center",
      font: { size: 10, color },
    },
  }));
}
