// Puts off drawing what is out of sight, so that a large page opens and answers at once.

const PAUSE_MS = 30; // Between two parts that are drawn unseen, for the reader's input.

const postponed = new Map(); // Each part's latest task.
const drawnOnce = new WeakSet();
let isPrinting = false; // Then everything is in sight. print.js sets it.
let nextUnseen;

const sightWatcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) {
    if (isIntersecting && postponed.has(target)) drawPart(target);
  }
});

// Out of sight, a part is drawn for the first time soon, and after that only when it is seen.
function whenSeen(part, task) {
  postponed.set(part, task);
  if (isInSight(part)) return drawPart(part);
  part.setAttribute("aria-busy", "true");
  sightWatcher.observe(part);
  nextUnseen ??= setTimeout(drawUnseen, PAUSE_MS);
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

// One at a time, and only once the browser has shown what came before.
function drawUnseen() {
  requestAnimationFrame(() =>
    setTimeout(() => {
      const part = [...postponed.keys()].find((one) => !drawnOnce.has(one) || !one.isConnected);
      if (part) drawPart(part);
      nextUnseen = part && setTimeout(drawUnseen, PAUSE_MS);
    }),
  );
}

function drawPostponed() {
  for (const part of postponed.keys()) drawPart(part);
}
