// The report of a sweep: draws each part, and lets any of them select a trial.

function showLeaders() {
  const bars = data.leaders;
  const lack = ({ incomplete }) => (incomplete ? ` (${incomplete} seeds)` : "");
  const trace = {
    type: "bar",
    orientation: "h",
    x: bars.map((bar) => bar.value),
    marker: { color: bars.map((bar, index) => (index === 0 ? ACCENT : bar.trial ? PALE : GREY)) },
    text: bars.map((bar) => figure(bar.value)),
    textposition: "outside",
    textfont: { color: INK },
    cliponaxis: false,
    customdata: bars.map((bar) => bar.trial),
    hoverinfo: "none",
  };
  draw(find("#leaders"), "best", [trace], {
    height: 62 + 24 * bars.length,
    margin: { l: 8, r: 56, t: 16, b: 8 },
    bargap: 0.28,
    xaxis: axis(goal, { fixedrange: true }),
    yaxis: axis("", {
      tickvals: bars.map((_, index) => index),
      ticktext: bars.map((bar) => plain(bar.label, 28) + lack(bar)),
      ticklabelstandoff: 6,
      autorange: "reversed",
      showgrid: false,
      fixedrange: true,
    }),
  });
}

function shade({ trial }) {
  const behind = trial.rank
    ? (trial.rank - 1) / Math.max(rankedCombinations.length - 1, 1)
    : ranked.length
      ? 1
      : 0.3;
  return `hsl(212, 64%, ${Math.round(30 + 50 * behind)}%)`;
}

function describe({ trial, number, ending, seconds }) {
  const result = trial.rank && number === trial.attempts.length;
  return [
    `<b>${plain(trial.label)}</b>${number > 1 ? `, attempt ${number}` : ""}`,
    outcome(ending, seconds),
    ...(result ? [`${plain(goal)} ${figure(trial.result)}, rank ${trial.rank}`] : []),
  ].join("<br>");
}

function select(id) {
  if (trialById.has(id)) openDetails(trialById.get(id));
}

function showTop() {
  readData();
  applyFilter();
  if (hasCharts && data.leaders.length) whenSeen(find("#leaders"), showLeaders);
  showSystem();
  showLeaderboard();
  showDetails();
}

function showRest() {
  showEffects();
  showTradeOff();
  if (hasCharts && attempts.length) showTimeline(attempts, { shade, describe });
  if (data.rented.length) showCloudUsage(data.rented);
}

function showLinks() {
  for (const link of document.querySelectorAll("nav a"))
    link.hidden = find(link.hash)?.hidden ?? true;
}

// `changed` names the parts of the data that have.
function showChanges(changed) {
  if (changed.size === 1 && changed.has("growing")) {
    readGrowing();
    showPage();
    showCurves(board.listed);
    showDetails();
  } else {
    showTop();
    showRest();
  }
  showLinks();
}

document.addEventListener("pick", (event) => select(event.detail.customdata));
document.addEventListener("click", (event) =>
  select(event.target.closest("[data-trial]")?.dataset.trial),
);
document.addEventListener("keydown", (event) => event.key === "Escape" && closeDetails());

showTop();
await new Promise((resume) => setTimeout(resume)); // Lets the browser show the top of a large page meanwhile.
showRest();
showLinks();
document.body.dataset.drawn = "";
if (isLive) follow(showChanges, followLog);
