// A figure's legend. It is HTML above the plot, because Plotly's own squeezes or covers a small one.

const LEGEND_GLYPHS = {
  circle: "●○",
  square: "■□",
  diamond: "◆◇",
  star: "★☆",
  "triangle-up": "▲△",
  "triangle-down": "▼▽",
  "triangle-left": "◀◁",
  "triangle-right": "▶▷",
  cross: "++",
  x: "✕✕",
};

// A mark is a trace or a shape. Those with one key are hidden together.
const legendKey = (mark) => mark.legendgroup ?? mark.meta ?? mark.name;

// As in Plotly, a shape has an entry only if it asks for one.
function legendEntries(traces, shapes = []) {
  return [
    ...traces.filter(({ name, showlegend }) => name && showlegend !== false),
    ...shapes.filter(({ showlegend }) => showlegend),
  ].sort((one, other) => (one.legendrank ?? 1000) - (other.legendrank ?? 1000));
}

function legendButton(mark, isHidden) {
  // The name is what `plain` has made for Plotly.
  const name = mark.name.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  const state = { "data-key": JSON.stringify(legendKey(mark)), "aria-pressed": !isHidden };
  return element("button", state, legendSwatch(mark), name);
}

function legendSwatch({ type = "scatter", mode = "lines", line, marker, fillcolor }) {
  const swatch = (kind, color, ...content) => {
    const first = [color].flat()[0];
    const style = `color: ${typeof first === "string" ? first : ACCENT}`;
    return element("span", { class: kind, style, "aria-hidden": true }, ...content);
  };
  if (type === "line" || (type === "scatter" && mode.includes("lines") && line?.width !== 0)) {
    return swatch(`line ${line?.dash ?? "solid"}`, line?.color ?? marker?.color);
  }
  if (type === "scatter" && mode.includes("markers")) {
    const symbol = [marker?.symbol ?? "circle"].flat()[0] ?? "circle";
    const glyphs = LEGEND_GLYPHS[symbol.replace(/-(open|thin|dot)/g, "")] ?? LEGEND_GLYPHS.circle;
    return swatch("glyph", marker?.color, glyphs[Number(symbol.includes("-open"))]);
  }
  return swatch(marker?.pattern ? "area hatched" : "area", fillcolor ?? marker?.color);
}
