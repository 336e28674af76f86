// How many machines the sweep had, over time.

function showCloudUsage(steps) {
  const [[start]] = steps;
  const most = Math.max(...steps.map(([, count]) => count));
  const trace = {
    name: "Rented nodes",
    x: steps.map(([time]) => (time - start) / 60),
    y: steps.map(([, count]) => count),
    mode: "lines",
    line: { shape: "hv", color: ACCENT },
    fill: "tozeroy",
    fillcolor: PALE,
    hovertemplate: "%{y} from minute %{x:.1f}<extra></extra>",
  };
  draw(find("#cloud figure"), "machines", [trace], {
    height: 200,
    xaxis: axis("Minutes from the first machine"),
    yaxis: axis("Nodes", { range: [0, most * 1.1], dtick: Math.ceil(most / 5), fixedrange: true }),
  });
}
