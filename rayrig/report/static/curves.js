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

let chosenMetric; // Until the reader chooses one, it is the goal's.

function showCurves(listed) {
  const section = find("#curves");
  const choice = section.querySelector("select");
  const names = [...new Set(trials.flatMap(curveNames))];
  section.hidden = !names.length;
  if (section.hidden) return;
  const metric =
    [chosenMetric, goal, choice.value].find((name) => names.includes(name)) ?? names[0];
  morph(
    choice,
    names.map((name) => new Option(name, name)),
  );
  if (choice.value !== metric) choice.value = metric;
  choice.onchange = () => {
    chosenMetric = choice.value;
    showCurves(listed);
  };
  whenSeen(section, () => drawCurves(section.querySelector("figure"), listed, metric));
}

// Running trials have no rank yet, so they are drawn wherever they stand in the list.
function drawCurves(frame, listed, metric) {
  const having = listed.filter((trial) => Object.hasOwn(trial.curve, metric));
  const isRunning = (trial) => trial.status === "running";
  const running = having.slice(SERIES.length).filter(isRunning).slice(0, CURVES_AT_ONCE);
  const leading = having.slice(0, SERIES.length);
  const shown = [...new Set([...leading, ...running, ...having.slice(0, CURVES_AT_ONCE)])];
  const lookOf = (trial, index) => {
    const dash = isRunning(trial) ? "dot" : "solid";
    if (index < leading.length) {
      const name = plain(trial.label, 28) + (isRunning(trial) ? ", running" : "");
      return { name, line: { color: SERIES[index], width: 2, dash } };
    }
    const others = isRunning(trial) && { name: "Others, running", legendgroup: "running" };
    const line = { color: others ? MUTED : "#d5dae0", width: 1, dash };
    return {
      name: plain(trial.label, 28),
      mode: "lines",
      line,
      showlegend: trial === running[0],
      ...others,
    };
  };
  const traces = shown.map((trial, index) =>
    curveTrace(trial, metric, SERIES[index], {
      meta: trial.id,
      hovertext: plain(trial.label),
      customdata: trial.curve.epoch.map(() => trial.id),
      legendrank: index,
      ...lookOf(trial, index),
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
  draw(frame, `curves-${metric}`, traces.reverse(), {
    height: 340,
    xaxis: epochAxis(shown),
    yaxis: axis(metric),
    showlegend: true,
    shapes: level ? [level] : [],
  });
}

// `loss` and `val_loss`, for example, share one figure.
function curveFamilies(trial) {
  const families = Map.groupBy(curveNames(trial), (name) => name.replace(/^(val|train)_/, ""));
  return [...families].slice(0, 4);
}

function drawFamily(frame, trial, [family, names]) {
  const traces = names.map((name, index) =>
    curveTrace(trial, name, SERIES[index], { name: plain(name) }),
  );
  draw(frame, `${trial.id}-${family}`, traces, {
    height: 180,
    xaxis: epochAxis([trial]),
    yaxis: axis(""),
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  });
}
