// Puts off drawing what is out of sight, so that a large page opens and answers at once.

// Before and between the parts that are drawn unseen, the browser paints and answers the reader.
const [FIRST_PAUSE_MS, PAUSE_MS] = [200, 20];

const postponed = new Map(); // Each part's latest task.
const drawnOnce = new WeakSet();
let isOpening = true;
let isPrinting = false; // Then everything is in sight. print.js sets it.

const sightWatcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting && postponed.has(target)) drawPart(target);
  }
});

// A part that is out of sight is drawn when it is seen, or sooner if the page has just opened.
// One that is new on a live page is drawn at once, or it would grow just as the reader comes to it.
function whenSeen(part, task) {
  postponed.set(part, task);
  if (isInSight(part) || !(isOpening || drawnOnce.has(part))) return drawPart(part);
  part.setAttribute("aria-busy", "true");
  sightWatcher.observe(part);
  for (const gone of postponed.keys()) if (!gone.isConnected) drawPart(gone);
}

function isInSight(part) {
  const { top, bottom, width } = part.getBoundingClientRect();
  return width > 0 && (isPrinting || (bottom > 0 && top < innerHeight));
}

function drawPart(part) {
  const task = postponed.get(part);
  postponed.delete(part);
  sightWatcher.unobserve(part);
  drawnOnce.add(part);
  part.removeAttribute("aria-busy");
  if (part.isConnected) task();
}

// One at a time, once the first screen is there. A hidden tab gets no frames, and so draws nothing.
async function drawUnseen() {
  const pause = (ms) =>
    new Promise((resume) => requestAnimationFrame(() => setTimeout(resume, ms)));
  while (!("drawn" in document.body.dataset)) await pause(PAUSE_MS);
  await pause(FIRST_PAUSE_MS);
  for (const part of postponed.keys()) {
    drawPart(part);
    await pause(PAUSE_MS);
  }
  isOpening = false;
}

drawUnseen();

function drawPostponed() {
  for (const part of postponed.keys()) drawPart(part);
}
