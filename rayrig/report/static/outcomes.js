// What the charts of parameters and trade-offs draw: an outcome for each combination, of the
// trials that pass the filter.

const MOST_DOTS = 300; // In one chart.

const isDiverged = ({ lack }) => lack === "NaN" || lack === "inf";
const isBroken = (trial) => isDiverged(trial) || trial.lack === "failed";
const worseSign = (direction) => (direction === "min" ? 1 : -1);
const countOf = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Best first. `counted` trials have a number, whose mean is `result`, and `broken` ones cannot.
function passingOutcomes() {
  if (!goal || !hasCharts) return [];
  return passing.combinations.map(outcomeOf).filter(({ trial }) => trial);
}

function outcomeOf(combination) {
  const own = combination.trials.filter(passing.has);
  const [counted, broken] = [own.filter(({ lack }) => !lack), own.filter(isBroken)];
  const isWhole = counted.length === combination.seeds;
  const mean = isWhole ? combination.mean : meanOf(counted.map(({ result }) => Number(result)));
  return {
    combination,
    trial: counted[0] ?? broken[0],
    result: counted.length ? mean : null,
    counted,
    broken,
    isComplete: counted.length === own.length,
  };
}

const hasResult = ({ result }) => result != null;
const resultScale = (outcomes) => ({
  ...scaleOf(
    outcomes.map(({ result }) => result),
    data.goal.direction,
  ),
  ...(outcomes.some(({ broken }) => broken.length) && { isCut: true }),
});

// Null if there is no number among them.
function medianOf(values) {
  const sorted = Float64Array.from(values.filter(isNumber)).sort();
  const middle = (sorted.length - 1) / 2;
  return sorted.length ? sorted[Math.floor(middle)] / 2 + sorted[Math.ceil(middle)] / 2 : null;
}

// At most so many, evenly spaced from the first to the last.
function thinned(items, most = MOST_DOTS) {
  if (items.length <= most) return items;
  const step = (items.length - 1) / (most - 1);
  return Array.from({ length: most }, (_, place) => items[Math.round(place * step)]);
}

// From -0.5 to 0.5. The golden ratio spreads neighbours evenly, and the same way each time.
const jitter = (index) => ((index * 0.618 + 0.5) % 1) - 0.5;

function describeOutcome({ combination, result, counted, broken }) {
  const seeds = counted.length > 1 ? `, the mean of ${counted.length} seeds` : "";
  return [
    `<b>${plain(combination.label, 80)}</b>`,
    ...(result == null ? [] : [`${plain(goal)} ${figure(result)}${seeds}`]),
    ...(broken.length ? [`${countOf(broken.length, "trial")} NaN or failed`] : []),
  ].join("<br>");
}

// Markers that tell of their combination, and open its best trial.
const outcomeMarkers = (outcomes, settings) => ({
  mode: "markers",
  customdata: outcomes.map(({ trial }) => trial.id),
  hovertext: outcomes.map(describeOutcome),
  hoverinfo: "text",
  ...settings,
});

const offScaleLook = ({ direction }) => ({
  name: "Off the scale",
  marker: { color: WARN, size: 9, symbol: direction === "min" ? "triangle-up" : "triangle-down" },
});
const BROKEN_LOOK = { name: "NaN or failed", marker: { color: BAD, size: 8, symbol: "x" } };

const brokenCount = (outcomes) => outcomes.reduce((sum, { broken }) => sum + broken.length, 0);
const offScaleGlyph = ({ direction }) => (direction === "min" ? "▲" : "▼");

// Sentences on what the charts mark at their edge, and on what they leave out.
function marksInWords(outcomes, scale) {
  const off = outcomes.map(({ result }) => result).filter((result) => isOffScale(scale, result));
  const worst = bestFirst(off, scale.direction).at(-1);
  const reach = off.length === 1 ? "" : scale.direction === "min" ? "up to " : "down to ";
  const diverged = outcomes.flatMap(({ broken }) => broken.filter(isDiverged)).length;
  const failed = brokenCount(outcomes) - diverged;
  const lacks = [
    diverged && `${countOf(diverged, "trial")} gave NaN or infinity`,
    failed && `${countOf(failed, "trial")} failed`,
  ].filter(Boolean);
  const sentence = (color, glyph, text) => [
    element("span", { style: `color: ${color}` }, glyph),
    `\u00a0${text}. `,
  ];
  const offScale = `Off the scale: ${countOf(off.length, "combination")}, with ${goal} ${reach}`;
  return [
    ...(off.length ? sentence(WARN, offScaleGlyph(scale), offScale + figure(worst)) : []),
    ...(lacks.length ? sentence(BAD, "✕", lacks.join(", and ")) : []),
    outcomes.length > MOST_DOTS
      ? `All ${whole(outcomes.length)} combinations count, but only a sample is drawn.`
      : "",
  ].map((part) => (part instanceof Node ? part : new Text(part)));
}

// Fills a <select>, and gives the reader's choice if it is still on offer, or else `usual`.
function offer(select, names, usual, onChange) {
  const chosen = names.includes(select.dataset.chosen) ? select.dataset.chosen : usual;
  morph(
    select,
    names.map((name) => new Option(name, name)),
  );
  if (select.value !== chosen) select.value = chosen;
  select.onchange = () => {
    select.dataset.chosen = select.value;
    onChange();
  };
  return chosen;
}
