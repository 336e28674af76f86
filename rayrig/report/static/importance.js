// How much each parameter decides the ranking. importance.py explains the measure, and a test
// keeps the two alike.

const [MOST_VALUES, MOST_RANGES] = [10, 8];

// `columns` are each parameter's name and values. Of `results`, the lowest is the best.
function importancesOf(columns, results) {
  const ranks = centredRanks(results);
  return columns
    .map(({ name, values }) => ({ name, levels: levelsOf(values) }))
    .filter(({ levels }) => levels.labels.length > 1)
    .map(({ name, levels }, _, all) => ({ name, ...importanceOf(levels, ranks, all.length) }))
    .sort((one, other) => other.isClear - one.isClear || (other.share ?? -1) - (one.share ?? -1));
}

// Gives `labels`, for each value the level that it is `of`, and whether all levels are ranges.
function levelsOf(values, mostValues) {
  const numbers = Float64Array.from(values.filter(isNumber)).sort();
  const middles = middlePlaces(numbers);
  const isGrouped =
    middles.size > (mostValues ?? Math.max(2, Math.min(MOST_VALUES, mostLevels(numbers.length))));
  const count = Math.min(MOST_RANGES, Math.round(Math.sqrt(numbers.length)));
  const rangeOf = (number) => Math.floor((count * middles.get(number)) / numbers.length);
  const groups = [...Map.groupBy(middles.keys(), isGrouped ? rangeOf : (one) => one).values()];
  const words = [...new Set(values.filter((value) => !isNumber(value)).map(setting))];
  words.sort(new Intl.Collator("en", { numeric: true }).compare);
  const level = new Map(words.map((word, place) => [word, groups.length + place]));
  groups.forEach((group, place) => group.forEach((number) => level.set(number, place)));
  return {
    labels: [...groups.map(rangeLabel), ...words],
    of: values.map((value) => level.get(isNumber(value) ? value : setting(value))),
    isContinuous: isGrouped && !words.length,
  };
}

const mostLevels = (count) =>
  Math.max(count >> 1, Math.min(MOST_VALUES, Math.floor((2 * count - 1) / 3)));

function rangeLabel(numbers) {
  if (numbers.length === 1) return setting(numbers[0]);
  return `${briefly(numbers[0])} to ${briefly(numbers.at(-1))}`;
}

// To three digits, without trailing zeros.
function briefly(number) {
  if (needsExponent(number, 1e6)) return withExponent(number, 2);
  return String(Math.abs(number) >= 100 ? Math.round(number) : Number(number.toPrecision(3)));
}

// For each distinct one of the sorted numbers, the middle of the stretch that it fills.
function middlePlaces(sorted) {
  const middles = new Map();
  sorted.forEach((number, place) => middles.set(number, (middles.get(number) ?? place) + 0.5));
  return middles;
}

function centredRanks(values) {
  const middles = middlePlaces(Float64Array.from(values).sort());
  return values.map((value) => middles.get(value) - values.length / 2);
}

function importanceOf({ labels, of }, ranks, among) {
  const [sizes, sums] = [labels.map(() => 0), labels.map(() => 0)];
  of.forEach((level, index) => {
    sizes[level] += 1;
    sums[level] += ranks[index];
  });
  const [betweenDf, withinDf] = [labels.length - 1, ranks.length - labels.length];
  const total = ranks.reduce((sum, rank) => sum + rank ** 2, 0);
  if (labels.length > mostLevels(ranks.length)) return { share: null, isClear: false };
  if (!total) return { share: 0, isClear: false };
  const between = sums.reduce((all, sum, level) => all + sum ** 2 / sizes[level], 0);
  const noise = Math.max(total - between, 1e-12 * total) / withinDf;
  const score = normalScore(between / betweenDf / noise, betweenDf, withinDf);
  return {
    share: Math.max(0, (between - betweenDf * noise) / (total + noise)),
    isClear: score > Math.sqrt(1.64 ** 2 + 2 * Math.log(among)),
  };
}

function normalScore(fRatio, betweenDf, withinDf) {
  const [a, b, root] = [2 / (9 * betweenDf), 2 / (9 * withinDf), Math.cbrt(fRatio)];
  return ((1 - b) * root - (1 - a)) / Math.sqrt(a + b * root ** 2);
}
