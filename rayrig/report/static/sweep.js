// The report of a sweep: draws each part, and lets any of them select a trial.

function shade({ trial }) {
  const behind = trial.rank
    ? (trial.rank - 1) / Math.max(rankedCombinations.length - 1, 1)
    : ranked.length
      ? 1
      : 0.3;
  return mix(STRONG, PALE, behind);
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
