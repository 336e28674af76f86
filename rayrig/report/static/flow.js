// The report of a flow: when each step ran, and in which slots.

ENDINGS.done.name = "Done (in its step's colour)";
const STEP_COLOURS = SERIES.toSpliced(3, 1); // Not the red of a failure.

const shade = ({ step }) => STEP_COLOURS[step % STEP_COLOURS.length];

function describe({ step, part, ending, seconds, node }) {
  const what = `<b>${plain(data.steps[step])}</b>${part ? `, ${plain(part)}` : ""}`;
  return `${what}<br>${outcome(ending, seconds)} on ${plain(node)}`;
}

function showSpans(attempts) {
  const byStep = attempts.map((attempt) => ({ ...attempt, slot: attempt.step }));
  const bars = barTraces(byStep, "y", shade, describe).map((trace) => ({
    ...trace,
    text: undefined,
    width: 0.7,
  }));
  const startups = {
    type: "bar",
    orientation: "h",
    name: "Start-up",
    y: attempts.map(({ step }) => step),
    base: attempts.map(({ started, startup }) => clock(started - startup)),
    x: attempts.map(({ startup }) => 1000 * startup),
    width: 0.7,
    marker: { color: RULE },
    hovertext: attempts.map(({ startup }) => `start-up, ${duration(startup)}`),
    hoverinfo: "text",
  };
  draw(find("#spans"), "steps", [startups, ...bars, ...legendOf(bars)], {
    showlegend: true,
    height: 100 + 24 * data.steps.length,
    barmode: "overlay",
    xaxis: timeAxis(),
    yaxis: axis("", {
      savedTitle: "step",
      tickvals: data.steps.map((_, index) => index),
      ticktext: data.steps.map((name) => plain(name, 28)),
      ticklabelstandoff: 6,
      range: [data.steps.length - 0.5, -0.5],
      showgrid: false,
      fixedrange: true,
    }),
  });
}

function showFlow() {
  const attempts = data.attempts.map((attempt) => ({
    ...attempt,
    trial: { label: data.steps[attempt.step] },
  }));
  find("#spans").hidden = !attempts.length;
  if (!attempts.length) return;
  whenSeen(find("#spans"), () => showSpans(attempts));
  showTimeline(attempts, { shade, describe });
}

showFlow();
document.body.dataset.drawn = "";
if (isLive) follow(showFlow);
