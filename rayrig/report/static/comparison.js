// Several sweeps in the same two figures.

function drawProgress(runs) {
  const longest = Math.max(...runs.map((run) => run.progress.at(-1)[0]));
  const [unit, seconds] =
    longest > 7200 ? ["hours", 3600] : longest > 180 ? ["minutes", 60] : ["seconds", 1];
  const traces = runs.map(({ name, color, progress }) => ({
    name,
    x: progress.map(([time]) => time / seconds),
    y: progress.map(([, best]) => best),
    mode: "lines+markers",
    line: { color, shape: "hv" },
    marker: { size: progress.map((_, index) => (index < progress.length - 1 ? 7 : 0)) },
  }));
  draw(find("#progress"), "best-so-far", traces, {
    height: 320,
    xaxis: axis(unit, { rangemode: "tozero", showline: true }),
    yaxis: axis(data.goal.metric),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  });
}

function drawSpread(runs) {
  const traces = runs.map(({ name, color, results }) => ({
    type: "box",
    name,
    y: results,
    boxpoints: results.length > 300 ? false : "all",
    pointpos: 0,
    jitter: 0.5,
    line: { color, width: 1.2 },
    fillcolor: `${color}14`,
  }));
  draw(find("#spread"), "all-trials", traces, {
    height: 320,
    xaxis: axis("", { type: "category", showline: true }),
    yaxis: axis(data.goal.metric),
  });
}

const scored = data.runs
  .map((run, index) => ({ ...run, name: plain(run.name), color: SERIES[index % SERIES.length] }))
  .filter((run) => run.results.length);
if (scored.length) {
  find("#results").hidden = false;
  drawProgress(scored);
  drawSpread(scored);
}
document.body.dataset.drawn = "";
