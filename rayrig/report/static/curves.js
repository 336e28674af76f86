// Learning curves: of the leaderboard's first trials, and of one trial alone.

const CURVES_AT_ONCE = 50;

const curveNames = (trial) => Object.keys(trial.curve).filter((name) => name !== "epoch");

function curveTrace(trial, metric, color, settings) {
  return {
    x: trial.curve.epoch,
    y: trial.curve[metric],
    mode: trial.curve.epoch.length > 12 ? "lines" : "lines+markers",
    line: { color, width: 2 },
    marker: { size: 5 },
    hoverinfo: "x+y+text",
    ...settings,
  };
}

function epochAxis(shown) {
  const last = Math.max(...shown.map((trial) => trial.curve.epoch.at(-1)));
  return axis("epoch", { showline: true, ...(last <= 12 && { dtick: 1 }) });
}

function showCurves(listed) {
  const section = find("#curves");
  const choice = section.querySelector("select");
  if (!choice.length) {
    const names = [...new Set(trials.flatMap(curveNames))];
    choice.append(...names.map((name) => new Option(name, name, false, name === goal)));
    section.hidden = !names.length;
  }
  choice.onchange = () => drawCurves(section.querySelector("figure"), listed, choice.value);
  if (!section.hidden) choice.onchange();
}

function drawCurves(frame, listed, metric) {
  const shown = listed
    .filter((trial) => Object.hasOwn(trial.curve, metric))
    .slice(0, CURVES_AT_ONCE);
  const traces = shown.map((trial, index) =>
    curveTrace(trial, metric, SERIES[index], {
      name: plain(trial.label, 28),
      hovertext: plain(trial.label),
      customdata: trial.curve.epoch.map(() => trial.id),
      legendrank: index,
      ...(index >= SERIES.length && {
        mode: "lines",
        line: { color: "#d5dae0", width: 1 },
        showlegend: false,
      }),
    }),
  );
  const baseline = metric === goal ? data.leaders.find((bar) => !bar.trial) : undefined;
  const level = baseline && {
    type: "line",
    xref: "paper",
    x0: 0,
    x1: 1,
    y0: baseline.value,
    y1: baseline.value,
    line: { color: INK, width: 1, dash: "dash" },
    name: baseline.label,
    showlegend: true,
  };
  draw(frame, "curves", traces.reverse(), {
    height: 340,
    xaxis: epochAxis(shown),
    yaxis: axis(metric),
    showlegend: true,
    shapes: level ? [level] : [],
  });
}

// `loss` and `val_loss`, for example, share one figure.
function curveFigures(trial) {
  const families = Map.groupBy(curveNames(trial), (name) => name.replace(/^(val|train)_/, ""));
  return [...families].slice(0, 4).map(([family, names]) => {
    const frame = element("figure", {});
    const traces = names.map((name, index) =>
      curveTrace(trial, name, SERIES[index], { name: plain(name) }),
    );
    const layout = {
      height: 180,
      xaxis: epochAxis([trial]),
      yaxis: axis(""),
      showlegend: true,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    };
    // Plotly measures the frame, so that must be on the page first.
    queueMicrotask(() => draw(frame, `${trial.id}-${family}`, traces, layout));
    return frame;
  });
}
