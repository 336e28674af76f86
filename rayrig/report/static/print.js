// Lays the page out for paper. A browser says nothing of the sheet's width until it is too late to
// draw, so the page takes that of print.css first.

const MOST_UNBROKEN = 40; // Letters of a cell. On paper a longer one wraps, and is not cut.
const LEAST_ZOOM = 0.8; // A table shrinks so far before it is split.
const REPEATED_SHARE = 0.45; // Of the width, the most that the repeated columns of a table take.

function setPrinting(value) {
  isPrinting = value;
  document.documentElement.classList.toggle("printing", value);
  document.dispatchEvent(new Event("reflow"));
  if (isPrinting) drawPostponed();
}

let scrollBeforePrinting;

addEventListener("beforeprint", () => {
  if (isPrinting) return;
  scrollBeforePrinting = scrollY;
  setPrinting(true);
  for (const cell of document.querySelectorAll("tbody :is(th, td)")) {
    cell.classList.toggle("long", cell.textContent.trim().length > MOST_UNBROKEN);
  }
  for (const table of document.querySelectorAll(".scroll > table")) fitToSheet(table);
});

addEventListener("afterprint", () => {
  for (const part of document.querySelectorAll(".table-part")) part.remove();
  setPrinting(false);
  scrollTo(0, scrollBeforePrinting);
});

// Puts one or more tables in place of one that is too wide. Each has the columns that name a row.
function fitToSheet(table) {
  const sheet = table.parentElement.clientWidth;
  if (table.offsetWidth <= sheet + 1) return;
  const room = sheet / LEAST_ZOOM;
  const widths = [...table.rows[0].cells].map((cell) => cell.getBoundingClientRect().width);
  const widthOf = (columns) => columns.reduce((sum, column) => sum + widths[column], 0);
  const label = table.querySelector("tbody :is(th, .label)")?.cellIndex ?? 0;
  const repeated = [...widths.keys()].slice(0, label + 1);
  while (widthOf(repeated) > REPEATED_SHARE * room && repeated.length > 1) repeated.shift();
  const parts = [];
  for (const column of widths.keys()) {
    if (repeated.includes(column)) continue;
    if (!parts.length || widthOf([...parts.at(-1), column]) > room) parts.push([...repeated]);
    parts.at(-1).push(column);
  }
  for (const columns of parts) {
    const part = withColumns(table, columns);
    table.before(part);
    // A little more than is needed, since small text is not exactly in proportion.
    part.style.zoom = Math.min(1, (0.97 * sheet) / part.offsetWidth);
  }
}

function withColumns(table, columns) {
  const part = table.cloneNode(true);
  part.classList.add("table-part");
  for (const row of part.rows) {
    let next = 0;
    for (const cell of [...row.cells]) {
      const first = next;
      next += cell.colSpan;
      const kept = columns.filter((column) => column >= first && column < next).length;
      if (kept) cell.colSpan = kept;
      else cell.remove();
    }
  }
  return part;
}
