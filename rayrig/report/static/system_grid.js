// A system grid's rows: their throughput, or else their time.

const MOST_SETTINGS = 40;

function showSystem() {
  const key = data.settings.some(({ figures }) => figures.throughput) ? "throughput" : "seconds";
  const sign = key === "throughput" ? -1 : 1;
  const bars = data.settings
    .filter(({ figures }) => figures[key])
    .map(({ label, figures }) => ({ label, ...figures[key] }))
    .sort((one, other) => sign * (one.mean - other.mean))
    .slice(0, MOST_SETTINGS);
  if (!bars.length) return;
  const trace = {
    type: "bar",
    name: "Mean, with its standard deviation",
    orientation: "h",
    x: bars.map((bar) => bar.mean),
    error_x: { array: bars.map((bar) => bar.deviation), color: INK, thickness: 1.2 },
    marker: { color: bars.map((_, index) => (index ? PALE : ACCENT)) },
    hovertemplate: "%{x:.4~r}<extra></extra>",
  };
  draw(find("#system figure"), `whole-cluster-${key}`, [trace], {
    height: 84 + 24 * bars.length,
    margin: { l: 8, r: 8, t: 24, b: 56 },
    bargap: 0.28,
    xaxis: axis(key === "throughput" ? "items a second" : "seconds", { fixedrange: true }),
    yaxis: axis("", {
      savedTitle: "setting",
      tickvals: bars.map((_, index) => index),
      ticktext: bars.map((bar) => plain(bar.label, 64)),
      ticklabelstandoff: 6,
      autorange: "reversed",
      showgrid: false,
      fixedrange: true,
    }),
  });
}
