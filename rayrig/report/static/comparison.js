// Several sweeps in the same two figures.

function drawProgress(runs) {
  const bests = runs.flatMap(({ progress }) => progress.map(([, best]) => best));
  const scale = scaleKeeping(bests, runs);
  const longest = Math.max(...runs.map((run) => run.progress.at(-1)[0]));
  const [unit, seconds] =
    longest > 7200 ? ["hours", 3600] : longest > 180 ? ["minutes", 60] : ["seconds", 1];
  const traces = runs.map(({ name, color, progress }) => ({
    name,
    x: progress.map(([time]) => time / seconds),
    y: progress.map(([, best]) => placeOn(scale, best)),
    mode: "lines+markers",
    line: { color, shape: "hv" },
    marker: { size: progress.map((_, index) => (index < progress.length - 1 ? 7 : 0)) },
  }));
  draw(find("#progress"), "best-so-far", traces, {
    height: 320,
    xaxis: axis(unit, { rangemode: "tozero", showline: true }),
    yaxis: scaledAxis(data.goal.metric, scale),
    showlegend: true,
  });
}

// A run's winner stays on the scale, however far behind the other runs it is.
function scaleKeeping(values, runs) {
  const scale = scaleOf(values, data.goal.direction);
  const winners = runs.map(({ ranking }) => ranking[0].mean);
  if (!winners.some((mean) => isOffScale(scale, mean))) return scale;
  const wider = scaleOf([scale.low, scale.high, ...winners]);
  return { ...wider, direction: scale.direction, isCut: scale.isCut };
}

// A dot for each ranked combination. An incomplete one may have a better mean than the winner.
function drawSpread(runs) {
  const points = runs.flatMap(({ ranking, color }, column) =>
    ranking.map((one, place) => {
      // The golden ratio spreads the dots evenly, and the same way each time.
      const x = column + (place ? 0.6 * (((place * 0.618 + 0.5) % 1) - 0.5) : 0);
      return { ...one, color, x, isBest: !place };
    }),
  );
  const scale = scaleKeeping(
    points.map(({ mean }) => mean),
    runs,
  );
  const kindOf = ({ isBest, mean, lacks }) =>
    isBest ? "best" : isOffScale(scale, mean) ? "off" : lacks ? "incomplete" : "complete";
  const looks = {
    complete: ["Mean of a combination", "circle", 6],
    incomplete: ["Lacks seeds", "circle-open", 6],
    off: ["Off the scale", scale.direction === "max" ? "triangle-down" : "triangle-up", 8],
    best: ["Best ± standard deviation", "star", 13],
  };
  const byKind = Map.groupBy(points, kindOf);
  const traces = Object.entries(looks).flatMap(([kind, [name, symbol, size]]) => {
    const own = byKind.get(kind);
    if (!own) return [];
    const array = own.map(({ deviation }) => deviation ?? "none"); // Null would be drawn as 0.
    const errors = { array, color: INK, thickness: 1.2 };
    return {
      name,
      mode: "markers",
      x: own.map(({ x }) => x),
      y: own.map(({ mean }) => placeOn(scale, mean)),
      marker: { symbol, size, color: own.map(({ color }) => color), opacity: size > 8 ? 1 : 0.6 },
      ...(kind === "best" && { error_y: errors }),
      hovertext: own.map(({ label, mean, lacks }) =>
        [plain(label), figure(mean), lacks].filter(Boolean).join("<br>"),
      ),
      hoverinfo: "text",
    };
  });
  draw(find("#spread"), "all-combinations", traces, {
    height: 320,
    showlegend: true,
    xaxis: axis("", {
      savedTitle: "sweep",
      tickvals: [...runs.keys()],
      ticktext: runs.map(({ name }) => name),
      range: [-0.5, runs.length - 0.5],
      showgrid: false,
      showline: true,
    }),
    yaxis: scaledAxis(data.goal.metric, scale),
  });
}

const scored = data.runs
  .map((run, index) => ({ ...run, name: plain(run.name), color: SERIES[index % SERIES.length] }))
  .filter((run) => run.ranking.length);
if (scored.length) {
  find("#results").hidden = false;
  drawProgress(scored);
  drawSpread(scored);
}
document.body.dataset.drawn = "";
