// The learning curves of a combination's seeds as one: their mean, and their lowest and highest.

const MOST_BAND_EPOCHS = 400;

// Its epochs and values in order. A value is null where it was not a finite number.
function curvePoints({ curve }, metric) {
  const points = curve.epoch.map((epoch, index) => [epoch, curve[metric][index]]);
  return points.filter(([epoch]) => epoch != null).sort(([a], [b]) => a - b);
}

// Long curves are thinned, each at its own epochs, so a value may lie between two points.
function valuesAt(epochs, points) {
  let next = 0;
  return epochs.map((epoch) => {
    while (next < points.length && points[next][0] < epoch) next += 1;
    const [[before, from] = [], [after, to] = []] = [points[next - 1], points[next]];
    if (after === epoch) return to;
    if (from == null || to == null) return null;
    return from + ((to - from) * (epoch - before)) / (after - before);
  });
}

// At each epoch, over the seeds that have a number there.
function bandOf(repeats, metric) {
  const curves = repeats.map((trial) => curvePoints(trial, metric));
  const all = [...new Set(curves.flat().map(([epoch]) => epoch))].sort((a, b) => a - b);
  const stride = curves.length > 1 ? Math.ceil(all.length / MOST_BAND_EPOCHS) : 1;
  const epochs = all.filter((_, index) => (all.length - 1 - index) % stride === 0);
  const lines = curves.map((points) => valuesAt(epochs, points));
  const seeds = epochs.map((_, at) => lines.map((line) => line[at]).filter((one) => one != null));
  const across = (summary) => seeds.map((values) => (values.length ? summary(values) : null));
  return {
    epochs,
    counts: seeds.map((values) => values.length),
    mean: across(meanOf),
    low: across((values) => values.reduce((a, b) => Math.min(a, b))),
    high: across((values) => values.reduce((a, b) => Math.max(a, b))),
  };
}
