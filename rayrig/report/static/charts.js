// Gives every figure one look, its legend and its export.

const hasCharts = typeof plotlyLoaded !== "undefined"; // Of load_plotly.js.
if (hasCharts) await plotlyLoaded;

const FIGURE_FONT = getComputedStyle(document.body).fontFamily;
const MOST_PRINTED_HEIGHT = 820; // With its heading and legend, a figure then fits on a sheet.
const NARROW = 480; // In a narrower figure, a colour bar lies above the plot.
const SAVED = { leastWidth: 640, legendMargin: 70, letter: 7, entry: 20 }; // In pixels.

// Plotly reads some HTML in its labels, links included.
function plain(text, most = 48) {
  const cut = text.length > most ? `${text.slice(0, most - 1)}…` : text;
  return cut.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// Where the page needs no title, `settings.savedTitle` gives one to the saved file.
function axis(title, settings = {}) {
  return {
    title: { text: plain(title), font: { size: 11.5 }, standoff: 8 },
    gridcolor: GRID,
    linecolor: GREY,
    zeroline: false,
    automargin: true,
    ...settings,
  };
}

// For each <figure>: its name, its traces and layout as JSON, and what the reader has chosen.
const drawings = new WeakMap();

// Draws into a <figure>, or draws it anew. Points whose customdata is a trial's id select it.
// While its name is the same, it keeps the reader's zoom, and what they have hidden by its legend.
// It is saved under that name, or else under `layout.fileName`.
function draw(frame, name, traces, layout) {
  const [before, source] = [drawings.get(frame), JSON.stringify([traces, layout])];
  if (before?.name === name && before.source === source) return;
  const { zoom = {}, hidden = new Set() } = before?.name === name ? before : {};
  const entries = legendEntries(traces, layout.shapes);
  const legend = layout.showlegend ? entries : [];
  drawings.set(frame, { name, source, zoom, hidden, legend, entries, width: before?.width });
  if (!before) furnish(frame);
  plotOf(frame).style.height = `${layout.height}px`;
  redraw(frame);
}

const plotOf = (frame) => frame.children[1];

function furnish(frame) {
  const [legend, plot] = [element("div", { class: "legend" }), element("div", {})];
  const save = element("button", { class: "export", title: "Save this figure" }, "SVG");
  frame.append(legend, plot, save);
  save.onclick = () => saveSvg(frame);
  legend.onclick = ({ target }) => {
    const key = target.closest("button")?.dataset.key;
    if (key == null) return;
    const { hidden } = drawings.get(frame);
    if (!hidden.delete(JSON.parse(key))) hidden.add(JSON.parse(key));
    redraw(frame);
  };
  // Plotly would take a swipe for a zoom. It still gets a tap, which the browser makes a click.
  for (const event of ["touchstart", "touchmove", "touchend"]) {
    frame.addEventListener(event, (touch) => touch.stopPropagation(), {
      capture: true,
      passive: true,
    });
  }
  widthWatcher.observe(frame);
}

const widthWatcher = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    if (!target.isConnected) widthWatcher.unobserve(target);
    else if (drawings.get(target).width !== target.clientWidth) refit(target);
  }
});

// A figure whose content depends on its width listens for "resize", and is then drawn anew.
function refit(frame) {
  frame.dispatchEvent(new Event("resize"));
  redraw(frame);
}

function redraw(frame) {
  const { legend, hidden } = drawings.get(frame);
  morph(
    frame.firstChild,
    legend.map((mark) => legendButton(mark, hidden.has(legendKey(mark)))),
  );
  whenSeen(plotOf(frame), () => render(frame));
}

for (const event of ["theme", "reflow"]) {
  document.addEventListener(event, () => {
    for (const frame of document.querySelectorAll("figure")) if (drawings.has(frame)) refit(frame);
  });
}

function render(frame) {
  const [plot, drawing] = [plotOf(frame), drawings.get(frame)];
  drawing.width = frame.clientWidth;
  if (!drawing.width) return; // It is hidden, and will be drawn when it gets a width.
  const [traces, layout] = dressed(drawing, isPrinting ? "light" : shownTheme());
  if (drawing.width < NARROW) layColorBarsFlat(traces, layout);
  const height = Math.min(layout.height, isPrinting ? MOST_PRINTED_HEIGHT : Infinity);
  const isNew = !plot.data;
  plot.style.height = `${height}px`;
  Plotly.react(
    plot,
    traces,
    { ...layout, width: drawing.width, height, showlegend: false },
    { displayModeBar: false, showTips: false },
  );
  if (!isNew) return;
  plot.on("plotly_click", ({ points: [point] }) =>
    frame.dispatchEvent(new CustomEvent("pick", { detail: point, bubbles: true })),
  );
  plot.on("plotly_relayout", (change) => noteZoom(frame, change));
}

function layColorBarsFlat(traces, layout) {
  for (const { colorbar } of traces.filter((trace) => trace.colorbar)) {
    Object.assign(colorbar, { orientation: "h", y: 1.04, yanchor: "bottom", thickness: 8 });
    Object.assign(colorbar.title, { side: "top" });
    layout.height += 50;
  }
}

// A copy of the traces and layout, since Plotly writes into what it gets.
function dressed({ source, zoom, hidden, legend }, theme) {
  const [traces, own] = JSON.parse(source);
  const layout = {
    font: { family: FIGURE_FONT, size: isPrinting ? 10.5 : 12, color: MUTED },
    margin: { l: 8, r: 8, t: legend.length ? 8 : 24, b: 8 },
    paper_bgcolor: PAPER,
    plot_bgcolor: PAPER,
    colorway: [...SERIES],
    hovermode: "closest",
    hoverlabel: { bgcolor: PAPER, bordercolor: GREY, font: { color: INK }, align: "left" },
    ...own,
  };
  for (const [name, range] of Object.entries(zoom)) layout[name] = { ...layout[name], range };
  for (const mark of [...traces, ...(layout.shapes ?? [])]) {
    if (hidden.has(legendKey(mark))) mark.visible = "legendonly";
  }
  applyTheme([traces, layout], theme);
  return [traces, layout];
}

// Plotly's own `uirevision` forgets a zoom once the range that we give changes, as a timeline's does.
function noteZoom(frame, change) {
  const { zoom } = drawings.get(frame);
  for (const key of Object.keys(change)) {
    const [name, setting] = key.split(".");
    if (setting?.startsWith("range[")) zoom[name] = [...plotOf(frame).layout[name].range];
    if (setting === "autorange") zoom[name] = undefined;
    if (setting === "range") {
      // A double click has brought back the range of the first drawing, which may be long past.
      delete zoom[name];
      setTimeout(() => render(frame));
    }
  }
}

// The file stands alone: it is light, and has a title on every axis and a legend at its side.
function saveSvg(frame) {
  const drawing = drawings.get(frame);
  const [traces, layout] = dressed(drawing, "light");
  for (const trace of traces) {
    if (!trace.name || trace.visible === "legendonly") trace.showlegend = false;
  }
  for (const settings of Object.values(layout).filter((one) => one?.savedTitle)) {
    Object.assign(settings, { automargin: true }).title.text = plain(settings.savedTitle);
  }
  const longest = Math.max(0, ...drawing.entries.map(({ name }) => name.length));
  const legendWidth = longest && SAVED.legendMargin + SAVED.letter * longest;
  const legend = { xref: "container", x: 1, xanchor: "right", tracegroupgap: 0 };
  const stem = document.title.replace(/\.\w+$/, "");
  Plotly.downloadImage(
    { data: traces, layout: { ...layout, showlegend: true, legend } },
    {
      format: "svg",
      filename: `${stem} ${layout.fileName ?? drawing.name}`.replace(/[^\p{L}\p{N}_.]+/gu, "-"),
      width: Math.max(frame.clientWidth, SAVED.leastWidth) + legendWidth,
      height: Math.max(layout.height, SAVED.legendMargin + SAVED.entry * drawing.entries.length),
    },
  );
}
