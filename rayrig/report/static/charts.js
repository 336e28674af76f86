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

// Draws into a <figure>, or draws it anew. Points whose customdata is a trial's id select it.
function draw(frame, name, traces, layout) {
  const isNew = !frame.firstChild;
  if (isNew) {
    const button = element("button", { class: "export", title: "Save this figure" }, "SVG");
    button.onclick = () => saveSvg(frame.firstChild, name);
    frame.append(element("div", {}), button);
  }
  const plot = frame.firstChild;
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
  if (isNew) {
    plot.on("plotly_click", ({ points: [point] }) =>
      frame.dispatchEvent(new CustomEvent("pick", { detail: point, bubbles: true })),
    );
  }
}

function saveSvg(plot, filename) {
  const [width, height] = [plot.clientWidth, plot.clientHeight];
  Plotly.downloadImage(plot, { format: "svg", filename, width, height });
}
