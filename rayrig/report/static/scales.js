// What an axis covers, and whether it is logarithmic. scales.py explains the rules, and a test
// keeps the two alike. A direction is "min" or "max". Values that are no numbers are passed over.

const [DIVERGED, MOST_TYPICAL, OUTLYING, LOG_SPAN] = [1e3, 1e6, 10, 100];
const [AXIS_MARGIN, OFF_SCALE_GAP] = [0.06, 0.12]; // As shares of the scale's length.

// For dots. Without a direction, as for a parameter, it covers every value.
function scaleOf(values, direction) {
  const all = bestFirst(values, direction);
  if (!direction) return covering(all, all);
  const kept = withoutDiverged(all, direction);
  const places = spansDecades(kept) ? kept.map(Math.log10) : kept;
  return covering(kept.slice(0, countNear(places, 0)), all, direction);
}

// Linear, and with zero.
function barScale(values, direction) {
  const all = bestFirst(values, direction);
  const kept = withoutDiverged(all, direction);
  const shown = kept.slice(0, countNear(kept, Math.abs(kept[0])));
  const { low, high, isCut } = covering(shown, all);
  return { low: Math.min(low, 0), high: Math.max(high, 0), isLog: false, isCut, direction };
}

// It covers the curves, each a list of values, that do not end diverged.
function curveScale(curves, direction) {
  const ends = curves.map((curve) => curve.at(-1));
  const soundEnds = new Set(withoutDiverged(bestFirst(ends, direction), direction));
  const sound = curves.filter((curve) => soundEnds.has(curve.at(-1)));
  const points = bestFirst((sound.length ? sound : curves).flat(), direction);
  return covering(withoutDiverged(points, direction), curves.flat(), direction);
}

function bestFirst(values, direction) {
  const sorted = Float64Array.from(values.filter(Number.isFinite)).sort();
  return direction === "max" ? sorted.reverse() : sorted;
}

function withoutDiverged(values, direction) {
  const best = Math.max(1, Math.abs(values[0]));
  const median = Math.abs(values[(values.length - 1) >> 1]);
  const typical = Math.min(Math.max(best, median), MOST_TYPICAL * best);
  return values.filter((value) => (direction === "min" ? value : -value) <= DIVERGED * typical);
}

function countNear(places, leastReach) {
  const quartile = places[Math.ceil(0.75 * places.length) - 1];
  const reach = Math.max(Math.abs(quartile - places[0]), leastReach);
  return places.filter((place) => !reach || Math.abs(place - places[0]) <= OUTLYING * reach).length;
}

function covering(shown, all, direction) {
  const ends = [shown[0] ?? 0, shown.at(-1) ?? 0];
  const scale = { low: Math.min(...ends), high: Math.max(...ends), isLog: spansDecades(shown) };
  return { ...scale, direction, isCut: all.some((value) => isOffScale(scale, value)) };
}

function spansDecades(values) {
  const distinct = Float64Array.from(new Set(values)).sort();
  if (!(distinct[0] > 0 && distinct.at(-1) >= LOG_SPAN * distinct[0] * (1 - 1e-9))) return false;
  return unevenness(distinct.map(Math.log10)) <= unevenness(distinct);
}

function unevenness(places) {
  const [span, steps] = [places.at(-1) - places[0], places.length - 1];
  return places.reduce(
    (sum, place, n) => sum + Math.abs((place - places[0]) / span - n / steps),
    0,
  );
}

const isOffScale = ({ low, high }, value) => isNumber(value) && (value < low || value > high);

// Where a scale starts and how long it is, in the units of its axis.
function extentOf({ low, high, isLog }) {
  if (isLog) return [Math.log10(low), Math.log10(high) - Math.log10(low)];
  const room = low === high ? Math.abs(low) / 10 || 1 : 0;
  return [low - room, high - low + 2 * room];
}

// 0 at the scale's low end and 1 at its high end.
function shareAlong(scale, value) {
  const [start, length] = extentOf(scale);
  return ((scale.isLog ? Math.log10(value) : value) - start) / length;
}

function valueAlong(scale, share) {
  const [start, length] = extentOf(scale);
  return scale.isLog ? 10 ** (start + share * length) : start + share * length;
}

// The place for what is off the scale, or has no number: a little beyond the worse end.
const offScalePlace = (scale) =>
  valueAlong(scale, scale.direction === "max" ? -OFF_SCALE_GAP : 1 + OFF_SCALE_GAP);

const placeOn = (scale, value) =>
  isNumber(value) && !isOffScale(scale, value) ? value : offScalePlace(scale);

// It leaves room for `offScalePlace` if the scale `isCut`.
function scaledAxis(title, scale, settings = {}) {
  const [start, length] = extentOf(scale);
  const gap = (direction) => (scale.isCut && scale.direction === direction ? OFF_SCALE_GAP : 0);
  const shares = [-AXIS_MARGIN - gap("max"), 1 + AXIS_MARGIN + gap("min")];
  return axis(title, {
    type: scale.isLog ? "log" : "linear",
    range: shares.map((share) => start + share * length),
    exponentformat: "power",
    ...(scale.isLog && { dtick: Math.ceil(length / 5) }),
    ...settings,
  });
}

// Round values on a scale.
function ticksOf(scale) {
  if (scale.low === scale.high) return [scale.low];
  const [start, length] = extentOf(scale);
  const unit = 10 ** Math.floor(Math.log10(length / 5));
  const roundStep = [1, 2, 5, 10].map((factor) => factor * unit).find((one) => length / one <= 6);
  const step = scale.isLog ? (length < 3 ? 0.5 : Math.ceil(length / 5)) : roundStep;
  const room = 0.03 * length; // So that a scale that ends at 0.596 has a tick at 0.6.
  const first = Math.ceil((start - room) / step);
  const last = Math.floor((start + length + room) / step);
  return Array.from({ length: last - first + 1 }, (_, index) => {
    const place = (first + index) * step;
    return Number(scale.isLog ? (10 ** place).toPrecision(1) : place.toPrecision(12));
  });
}

const tickText = (tick) => (needsExponent(tick, 1e6) ? withExponent(tick) : `${tick}`);

// One that cannot be zoomed, and has no number beside the marks of what is off its scale.
function fixedAxis(title, scale, settings = {}) {
  const ticks = ticksOf(scale);
  return scaledAxis(title, scale, {
    tickmode: "array",
    tickvals: [...ticks, ...(scale.isCut ? [offScalePlace(scale)] : [])],
    ticktext: [...ticks.map(tickText), ...(scale.isCut ? ["worse"] : [])],
    fixedrange: true,
    ...settings,
  });
}
