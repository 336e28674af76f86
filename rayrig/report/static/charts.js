// Loads the plotting library, and gives every figure one look and its export.

const hasCharts = find("#plotly") != null;
if (hasCharts) {
  const packed = atob(find("#plotly").textContent);
  const bytes = new Uint8Array(packed.length).map((_, index) => packed.charCodeAt(index));
  const source = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  find("#plotly").replaceWith(element("script", {}, await new Response(source).text()));
}

const style = getComputedStyle(document.body);
const [INK, MUTED, RULE, ACCENT, BAD, WARN, GOOD] = "ink muted rule accent bad warn good"
  .split(" ")
  .map((name) => style.getPropertyValue(`--${name}`).trim());
const PALE = "#9fbfe2";
const GREY = "#b4bcc6";
const SERIES = [
  ACCENT,
  "#e08a00",
  "#1d9a72",
  "#c8402a",
  "#8a5fbf",
  "#56b4e9",
  "#8c6d3f",
  "#d670ad",
];

// Plotly reads some HTML in its labels, links included.
function plain(text, most = 48) {
  const cut = text.length > most ? `${text.slice(0, most - 1)}…` : text;
  return cut.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function axis(title, settings = {}) {
  return {
    title: { text: plain(title), font: { size: 12 }, standoff: 8 },
    gridcolor: "#eef1f4",
    linecolor: GREY,
    zeroline: false,
    automargin: true,
    ...settings,
  };
}

// For each <figure>: its name, its traces and layout as JSON, and the axes that the reader has set.
const drawings = new WeakMap();

// Draws into a <figure>, or draws it anew. Points whose customdata is a trial's id select it.
// While its name is the same, it keeps the reader's zoom, and what they have hidden by its legend.
function draw(frame, name, traces, layout) {
  const [before, source] = [drawings.get(frame), JSON.stringify([traces, layout])];
  if (before?.name === name && before.source === source) return;
  drawings.set(frame, { name, source, zoom: before?.name === name ? before.zoom : {} });
  if (before) return render(frame);
  const [plot, button] = [
    element("div", {}),
    element("button", { class: "export", title: "Save this figure" }, "SVG"),
  ];
  button.onclick = () => saveSvg(plot, drawings.get(frame).name);
  frame.append(plot, button);
  render(frame);
  plot.on("plotly_click", ({ points: [point] }) =>
    frame.dispatchEvent(new CustomEvent("pick", { detail: point, bubbles: true })),
  );
  plot.on("plotly_relayout", (change) => noteZoom(frame, change));
}

function render(frame) {
  const [plot, { source, zoom }] = [frame.firstChild, drawings.get(frame)];
  const [traces, layout] = JSON.parse(source); // A copy, since Plotly writes into what it gets.
  for (const [name, range] of Object.entries(zoom)) layout[name] = { ...layout[name], range };
  const entryOf = (mark) => mark.legendgroup ?? mark.meta ?? mark.name;
  const drawn = [...(plot.data ?? []), ...(plot.layout?.shapes ?? [])];
  const hidden = new Set(drawn.filter(({ visible }) => visible === "legendonly").map(entryOf));
  for (const mark of [...traces, ...(layout.shapes ?? [])]) {
    if (hidden.has(entryOf(mark))) mark.visible = "legendonly";
  }
  const look = {
    font: { family: style.fontFamily, size: 12, color: MUTED },
    margin: { l: 8, r: 8, t: 24, b: 8 },
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: GREY, font: { color: INK }, align: "left" },
  };
  const config = { displayModeBar: false, responsive: true, showTips: false };
  plot.style.height = `${layout.height}px`;
  Plotly.react(plot, traces, { ...look, ...layout }, config);
}

// Plotly's own `uirevision` forgets a zoom once the range that we give changes, as a timeline's does.
function noteZoom(frame, change) {
  const { zoom } = drawings.get(frame);
  for (const key of Object.keys(change)) {
    const [name, setting] = key.split(".");
    if (setting?.startsWith("range[")) zoom[name] = [...frame.firstChild.layout[name].range];
    if (setting === "autorange") zoom[name] = undefined;
    if (setting === "range") {
      // A double click has brought back the range of the first drawing, which may be long past.
      delete zoom[name];
      setTimeout(() => render(frame));
    }
  }
}

const postponed = new Map();

// On a live page, figures that are out of sight are drawn again only when they come into it.
function whenSeen(part, task) {
  postponed.set(part, task);
  drawPostponed(
    isLive && part.querySelector(".js-plotly-plot") ? isInSight : (one) => one === part,
  );
}

function drawPostponed(isDue) {
  for (const [part, task] of postponed) {
    if (part.isConnected && !isDue(part)) continue;
    postponed.delete(part);
    if (part.isConnected) task();
  }
}

function isInSight(part) {
  const { top, bottom } = part.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

for (const event of ["scroll", "resize"]) addEventListener(event, () => drawPostponed(isInSight));
addEventListener("beforeprint", () => drawPostponed(() => true));

function saveSvg(plot, filename) {
  const [width, height] = [plot.clientWidth, plot.clientHeight];
  Plotly.downloadImage(plot, { format: "svg", filename, width, height });
}
