// The colours of theme.css for scripts, and the switch between light and dark.

const themeColor = (name) => `var(--${name})`;
const [INK, MUTED, GREY, RULE, GRID, PAPER] = "ink muted grey rule grid paper"
  .split(" ")
  .map(themeColor);
const [STRONG, ACCENT, PALE, GOOD, WARN, BAD] = "strong accent pale good warn bad"
  .split(" ")
  .map(themeColor);
const SERIES = [1, 2, 3, 4, 5, 6, 7, 8].map((number) => themeColor(`series-${number}`));

const mix = (one, other, shareOfOther) =>
  `color-mix(in srgb, ${one}, ${other} ${Math.round(100 * shareOfOther)}%)`;
const alpha = (color, opacity) => mix("transparent", color, opacity);

const SCALE = [
  [0, themeColor("accent-wash")],
  [1, STRONG],
];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (systemIsDark.matches ? "dark" : "light");
const shownTheme = () => document.documentElement.dataset.theme ?? systemTheme();

const resolvedColors = new Map();

// Plotly knows neither CSS variables nor `color-mix`, so the browser works them out.
function toRgba(color, theme) {
  const key = `${theme} ${color}`;
  if (!resolvedColors.has(key)) {
    const style = `display: none; color-scheme: ${theme}; color: ${alpha(color, 1)}`;
    const probe = document.head.appendChild(element("span", { style }));
    const channels = getComputedStyle(probe).color.match(/[\d.]+(e-\d+)?/g);
    const [red, green, blue] = channels.map((share) => Math.round(255 * share));
    resolvedColors.set(key, `rgba(${red}, ${green}, ${blue}, ${channels[3] ?? 1})`);
    probe.remove();
  }
  return resolvedColors.get(key);
}

// Changes a figure's settings in place. Only those that are colours, so never users' text.
function applyTheme(settings, theme, isColor = false) {
  for (const [key, value] of Object.entries(settings)) {
    const holdsColor = isColor || key.includes("color");
    if (typeof value === "string") {
      if (holdsColor && value.includes("var(--")) settings[key] = toRgba(value, theme);
    } else if (value && typeof value === "object") {
      const isData = Array.isArray(value) && typeof value[0] !== "object";
      if (holdsColor || !isData) applyTheme(value, theme, holdsColor);
    }
  }
}

function showTheme() {
  find("#theme").textContent = shownTheme() === "dark" ? "Light theme" : "Dark theme";
  document.dispatchEvent(new Event("theme"));
}

// Switching back to the system's theme follows the system again. base.html reads the choice.
find("#theme").onclick = () => {
  const { dataset } = document.documentElement;
  const chosen = shownTheme() === "dark" ? "light" : "dark";
  if (chosen === systemTheme()) delete dataset.theme;
  else dataset.theme = chosen;
  showTheme();
  try {
    localStorage.rayrigTheme = dataset.theme ?? "";
  } catch {
    // A sandboxed frame, such as a notebook's, has no storage.
  }
};
systemIsDark.onchange = showTheme;
showTheme();
