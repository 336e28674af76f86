// Elements and wording. Users' text only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const isLive = "revision" in data; // Then live.js changes the data, and has the page drawn again.
const find = (selector) => document.querySelector(selector);

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}

const isNumber = (value) => typeof value === "number";
const orDash = (format) => (value) => (value == null ? "-" : format(value));
const whole = (value) => Math.round(value).toLocaleString("en");

// 1.7e94, and not 1.700e+94.
const withExponent = (value, places) => value.toExponential(places).replace(/\.?0*e\+?/, "e");
const needsExponent = (value, most) =>
  isNumber(value) && value !== 0 && (Math.abs(value) < 1e-4 || Math.abs(value) >= most);

const setting = orDash((value) => (needsExponent(value, 1e16) ? withExponent(value) : `${value}`));
const percent = orDash((share) => `${whole(100 * share)}%`);
const size = orDash((mb) => (mb < 1024 ? `${mb} MB` : `${(mb / 1024).toFixed(1)} GB`));

const figure = orDash((value) => {
  if (!isNumber(value)) return String(value);
  if (needsExponent(value, 1e12)) return withExponent(value, 3);
  return Number.isInteger(value) || Math.abs(value) >= 1000 ? whole(value) : value.toPrecision(4);
});

const duration = orDash((seconds) => {
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  const [s, min] = [Math.round(seconds), Math.round(seconds / 60)];
  if (s < 3600) return s < 60 ? `${s} s` : `${Math.floor(s / 60)} min ${s % 60} s`;
  return `${Math.floor(min / 60)} h ${min % 60} min`;
});

const outcome = (ending, seconds) =>
  `${ending} ${ending === "running" ? "for" : "after"} ${duration(seconds)}`;

// Plotly shows a date without a zone as it is written, but a number in the reader's own zone.
const clock = (unix) => new Date(1000 * unix).toISOString().slice(0, -1);
