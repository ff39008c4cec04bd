// Numbers and times as text, and round values for axes. Times count days since 1970.

export const DAY_MS = 86400000;

/** @typedef {[number, number]} Range */

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {number} value To four digits, or to the unit. */
export function figure(value) {
  if (Number.isInteger(value) && Math.abs(value) < 1e12) return value.toLocaleString("en");
  const size = Math.abs(value);
  if (size < 1e-3 || size >= 1e9) return value.toExponential(2);
  return value.toLocaleString("en", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

/** @param {number} share */
export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

/**
 * With the digits that tell it from a value one `step` away. A year gets no comma.
 * @type {(value: number, step: number, isTime?: boolean) => string}
 */
export function precise(value, step, isTime = false) {
  if (isTime) {
    const unit = step >= 1 ? DAY_MS : step >= 1 / 1440 ? 60000 : step >= 1 / 86400 ? 1000 : 1;
    const text = new Date(clamp(Math.round((value * DAY_MS) / unit) * unit, -8e15, 8e15)).toISOString();
    return text.replace("T", " ").slice(0, unit === DAY_MS ? -14 : unit === 60000 ? -8 : unit === 1000 ? -5 : -1);
  }
  const [size, last] = [Math.abs(value), Math.floor(Math.log10(step) + 1e-9)];
  if (!Number.isFinite(last)) return String(value);
  if (size >= step / 2 && (size < 1e-4 || size >= 1e10)) {
    return value.toExponential(clamp(Math.floor(Math.log10(size)) - last, 0, 15));
  }
  const maximumFractionDigits = clamp(-last, 0, 20);
  return value.toLocaleString("en", { maximumFractionDigits, useGrouping: size >= 1e4, signDisplay: "negative" });
}

/**
 * The least and the greatest, set apart if they are one, and widened by a share of their distance.
 * @type {(values: Iterable<number | null>, margin?: number) => Range}
 */
export function span(values, margin = 0) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value !== null && value < low) low = value;
    if (value !== null && value > high) high = value;
  }
  if (low > high) return [0, 1];
  const room = high - low > 1e-12 * Math.abs(high) ? margin * (high - low) : 0.01 * Math.abs(high) || 0.5;
  return [low - room, high + room];
}

/** @param {ArrayLike<number | null>} values Those that are missing are left out. */
export const sorted = (values) =>
  Float64Array.from(values, (value) => value ?? NaN)
    .filter(Number.isFinite)
    .sort();

/** @type {(ordered: ArrayLike<number>, level: number) => number} */
export const quantile = (ordered, level) => ordered[Math.round(level * (ordered.length - 1))];

/** @param {number} least Gives the next of 1, 2 or 5 times a power of ten. */
export function roundStep(least) {
  const power = Math.floor(Math.log10(least));
  return [1, 2, 5, 10].map((lead) => Number(`${lead}e${power}`)).find((step) => step >= least) ?? least;
}

/** @type {(least: number) => number} */
export function primeFrom(least) {
  for (let factor = 2; factor * factor <= least; factor++) if (least % factor === 0) return primeFrom(least + 1);
  return least;
}

/** @type {(range: Range, step: number) => number[]} */
export function multiples([low, high], step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 1e4) || 0;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(15)));
}

/** @type {(range: Range, length: number) => number[]} */
export const evenly = ([low, high], length) =>
  Array.from({ length }, (_, index) => low + ((high - low) * index) / (length - 1));
