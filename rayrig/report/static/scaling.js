// A scaling study: its curves against the ideal, and what each worker did.

const PHASE_COLORS = { startup: PALE, transfer: WARN, compute: ACCENT, idle: RULE };
const LANE_HEIGHT = 20;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
// Of speed-ups, this is the speed-up of the mean time.
const harmonicMean = (values) => 1 / mean(values.map((value) => 1 / value));

function deviation(values) {
  const middle = mean(values);
  const squares = values.map((value) => (value - middle) ** 2);
  return values.length > 1 ? Math.sqrt((mean(squares) * values.length) / (values.length - 1)) : 0;
}

function curves(key, totalKey, middle) {
  return data.orders.flatMap((order, index) => {
    const sizes = data.sizes.filter((size) => size.order === order && size[key].length);
    const color = SERIES[index];
    const means = {
      name: data.orders.length > 1 ? order : "Measured",
      x: sizes.map((size) => size.workers),
      y: sizes.map((size) => middle(size[key])),
      error_y: { array: sizes.map((size) => deviation(size[key])), color, thickness: 1.2 },
      mode: "lines",
      line: { color },
      hovertemplate: "Mean %{y:.3~r}<extra></extra>",
    };
    const runs = {
      x: sizes.flatMap((size) => size[key].map(() => size.workers)),
      y: sizes.flatMap((size) => size[key]),
      mode: "markers",
      marker: { color, size: 6, opacity: 0.55 },
      showlegend: false,
      hovertemplate: "%{y:.3~r}<extra></extra>",
    };
    const totals = {
      name: data.orders.length > 1 ? `${order}, with start-up` : "With start-up",
      x: means.x,
      y: sizes.map((size) => middle(size[totalKey])),
      mode: "lines",
      line: { color, dash: "dot", width: 1.5 },
      hovertemplate: means.hovertemplate,
    };
    return [means, runs, totals];
  });
}

// `ideal(n)` gives the best possible value with n times the workers of the smallest size.
function drawCurves(name, keys, title, ideal) {
  const [fewest, most] = [data.workers[0], data.workers.at(-1)];
  const x = Array.from({ length: 49 }, (_, step) => fewest * (most / fewest) ** (step / 48));
  const best = {
    name: "Ideal",
    x,
    y: x.map((workers) => ideal(workers / fewest)),
    mode: "lines",
    line: { color: GREY, dash: "dash" },
    hoverinfo: "skip",
  };
  draw(find(`#${name}`), name, [best, ...curves(...keys)], {
    height: 320,
    xaxis: axis(data.unit, { tickvals: data.workers, showline: true }),
    yaxis: axis(title, { rangemode: "tozero" }),
    showlegend: true,
  });
}

function drawWorkers({ label, lanes }, longest, index) {
  const bars = lanes.flatMap(({ spans }, lane) => {
    let end = 0;
    return spans.map(([phase, seconds]) => {
      end += seconds;
      return { lane, phase, seconds, base: end - seconds };
    });
  });
  const traces = Object.entries(data.phases).map(([phase, name]) => {
    const own = bars.filter((bar) => bar.phase === phase);
    const parted = phase === "compute" && own.length < 60 * lanes.length;
    return {
      type: "bar",
      orientation: "h",
      name,
      y: own.map((bar) => bar.lane),
      base: own.map((bar) => bar.base),
      x: own.map((bar) => bar.seconds),
      width: 0.82,
      marker: { color: PHASE_COLORS[phase], line: { color: PAPER, width: parted ? 0.5 : 0 } },
      hovertext: own.map((bar) => `${name}: ${bar.seconds.toPrecision(3)} s`),
      hoverinfo: "text",
    };
  });
  const frame = element("figure", {});
  find("#workers").append(element("h3", {}, label), frame);
  draw(frame, `workers-${label}`, traces, {
    height: 32 + LANE_HEIGHT * lanes.length,
    margin: { l: 110, r: 44, t: 4, b: 28 },
    barmode: "overlay",
    xaxis: axis("", { savedTitle: "time", range: [0, longest], ticksuffix: " s", automargin: false }),
    yaxis: axis("", {
      savedTitle: "worker",
      tickvals: lanes.map((_, lane) => lane),
      ticktext: lanes.map((lane) => plain(lane.name, 18)),
      ticklabelstandoff: 6,
      range: [lanes.length - 0.5, -0.5],
      showgrid: false,
      fixedrange: true,
      automargin: false,
    }),
    showlegend: index === 0,
  });
}

if (data.sizes.length) {
  const [first] = data.sizes;
  const baseline = first.speedups.length ? mean(first.seconds) : null;
  const gain = data.weak ? "gain in throughput" : "speed-up";
  const idealTime = (times) => baseline && baseline / (data.weak ? 1 : times);
  drawCurves("speedup", ["speedups", "totalSpeedups", harmonicMean], gain, (times) => times);
  drawCurves("time", ["seconds", "totalSeconds", mean], "seconds", idealTime);
  const longest = Math.max(...data.sizes.flatMap((size) => size.totalSeconds));
  data.sizes.forEach((size, index) => drawWorkers(size, longest, index));
}
document.body.dataset.drawn = "";
