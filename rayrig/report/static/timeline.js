// The timeline shows a few nodes at a time, under a map of all nodes if there are more.

const NODES_AT_ONCE = 4;

// `shade` gives a finished attempt's colour, and `describe` any attempt's hover text.
function showTimeline(attempts = [], { shade, describe } = {}) {
  const choice = find("#node-choice select");
  const pages = [];
  for (let first = 0; first < data.nodes.length; first += NODES_AT_ONCE) {
    pages.push(data.nodes.slice(first, first + NODES_AT_ONCE));
  }
  const optionOf = (page) => element("option", {}, page.map((node) => node.name).join(", "));
  morph(choice, pages.map(optionOf));
  choice.onchange = () => drawLanes(pages[choice.selectedIndex], attempts, shade, describe);
  find("#node-choice").hidden = pages.length < 2;
  whenSeen(find("#timeline"), () => {
    choice.onchange();
    if (pages.length > 1) drawOverview();
    else find("#overview").hidden = true;
  });
}

document.addEventListener("pick", ({ target, detail }) => {
  if (target.id !== "overview") return;
  const choice = find("#node-choice select");
  choice.selectedIndex = Math.floor(detail.pointIndex[0] / NODES_AT_ONCE);
  choice.onchange();
  find("#node-choice").scrollIntoView();
});

const secondsShown = () => data.periods.reduce((sum, [, start, end]) => sum + end - start, 0);

function timeAxis() {
  const [[requested, scheduling, ended], last] = [data.periods[0], data.periods.at(-1)[2]];
  // Installing a cluster may take longer than its first sweep, so the view opens on the end of that.
  const first = Math.max(requested, scheduling - (ended - scheduling) / 6);
  // The pause before a sweep was resumed is cut out of the time axis.
  const pauses = data.periods.slice(1).map(([start], index) => [data.periods[index][2], start]);
  const rangebreaks = pauses
    .filter(([from, to]) => to - from > (last - first) / 10)
    .map(([from, to]) => ({ bounds: [clock(from + 1), clock(to)] }));
  return axis("time (UTC)", {
    type: "date",
    range: [clock(first), clock(last)],
    rangebreaks,
    showline: true,
  });
}

function drawOverview() {
  const frame = find("#overview");
  const rows = data.nodes.map((node) => pointsOf(node, "cpu"));
  if (!rows.some((row) => row.x.length)) return;
  const times = [...new Set(rows.flatMap((row) => row.x))].sort((one, other) => one - other);
  const z = rows.map(({ x, y }) => {
    const valueAt = new Map(x.map((time, index) => [time, y[index]]));
    return times.map((time) => valueAt.get(time) ?? null);
  });
  const heat = {
    type: "heatmap",
    x: times.map(clock),
    y: data.nodes.map((node) => plain(node.name)),
    z,
    zmin: 0,
    zmax: 100,
    colorscale: SCALE,
    colorbar: { title: { text: "CPU" }, ticksuffix: "%", thickness: 10, outlinewidth: 0 },
    hoverongaps: false,
    hovertemplate: "%{y}: %{z}%<extra></extra>",
    ygap: 1,
  };
  frame.hidden = false;
  draw(frame, "cpu-of-nodes", [heat], {
    height: 100 + Math.min(14 * rows.length, 600),
    xaxis: { ...timeAxis(), showgrid: false },
    yaxis: axis("", {
      savedTitle: "node",
      type: "category",
      autorange: "reversed",
      showgrid: false,
      tickfont: { size: 10 },
    }),
  });
}
