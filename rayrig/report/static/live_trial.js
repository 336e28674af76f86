// What a trial's panel has on a live page: a log that is followed, and a way to cancel the trial.

const cancelling = new Map(); // By trial: "asked", "sent", or the answer as `{ text, isRefusal }`.

function liveParts(trial) {
  const log = element("pre", { id: "log", "data-scripted": "", tabindex: 0 });
  const paused = element("span", { id: "paused", class: "note", "data-scripted": "" });
  const heading = element("h3", { id: "log-heading" }, "End of the log ", paused);
  return [cancelControls(trial), ...(trial.attempts.length ? [heading, log] : [])];
}

function cancelControls(trial) {
  const state = cancelling.get(trial.id);
  const button = (id, text, action) => Object.assign(element("button", { id }, text), action);
  const to = (next) => ({ onclick: () => setCancelling(trial.id, next) });
  const line = (...parts) => element("p", { id: "cancelling", class: "controls" }, ...parts);
  if (state === "sent") return line("Cancelling…");
  const answer = state?.text
    ? [element("span", { class: state.isRefusal ? "refusal" : "note" }, ...withCode(state.text))]
    : [];
  if (hasEnded || !["running", "pending"].includes(trial.status)) return line(...answer);
  if (state !== "asked") return line(button("cancel", "Cancel this trial", to("asked")), ...answer);
  const question =
    trial.status === "running" ? "End it now? It keeps its log and curve." : "Never start it?";
  return line(
    element("span", {}, question),
    button("confirm", "Yes, cancel it", { onclick: () => cancel(trial.id) }),
    button("keep", "No", to(undefined)),
  );
}

function setCancelling(id, state) {
  cancelling.set(id, state);
  showDetails();
  find("#keep, #cancel")?.focus();
}

async function cancel(id) {
  setCancelling(id, "sent");
  try {
    setCancelling(id, { text: await ask("cancel", { trial: id }, "POST") });
  } catch (error) {
    setCancelling(id, { text: why(error), isRefusal: true });
  }
  budget.saved = MOST_SAVED_MS;
}

// The log stands still while the reader has scrolled up in it, or has selected some of it.
async function followLog() {
  const log = find("#log");
  if (!log) return;
  const { id, status, attempts: tries } = selected;
  const stage = `${tries.length} ${status}`;
  const isFinal = log.dataset.stage === stage && !["running", "pending"].includes(status);
  // A narrower window moves the end away too, so being short of it is not enough.
  const isScrolledUp = () =>
    log.scrollTop < Math.min(log.dataset.end ?? 0, log.scrollHeight - log.clientHeight) - 4;
  const isBeingRead = () =>
    isScrolledUp() || (!getSelection().isCollapsed && getSelection().containsNode(log, true));
  morph(find("#paused"), !isFinal && isBeingRead() ? [new Text("paused while you read")] : []);
  if (isFinal || isBeingRead()) return;
  const text = await ask("log", { trial: id }).catch(() => null); // The status line tells of it.
  if (text == null || isBeingRead()) return;
  log.dataset.stage = stage;
  if (text !== log.textContent) log.textContent = text;
  log.scrollTop = log.scrollHeight;
  log.dataset.end = log.scrollTop;
}
