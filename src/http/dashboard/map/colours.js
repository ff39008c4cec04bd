// Colour scales, and the choice of one that shows the pattern.

import { clamp, multiples, precise, quantile, roundStep, sorted, span } from "../ui/numbers.js";

/** @import { Range } from "../ui/numbers.js" */
/** @typedef {"linear" | "root" | "log" | "signed"} Spacing */
/** @typedef {"value" | "spread" | "chance"} Quantity */

/** Viridis and magma are by van der Walt and Smith (CC0), and the signed one follows Brewer's RdBu. */
const PALETTES = {
  value: "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
  spread: "fcfdbf fec287 fb8761 e55064 b5367a 812581 4f127b 1c1044",

  signed: "2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b",
};
/** @type {Record<Spacing, (value: number) => number>} */
const WARPS = {
  linear: (value) => value,
  signed: (value) => value,
  root: (value) => Math.sign(value) * Math.sqrt(Math.abs(value)),
  log: (value) => Math.log(Math.max(value, Number.MIN_VALUE)),
};
/** The share of the values that may lie beyond each end. */
const CLIPPED = 0.005;

export class Scale {
  /**
   * @param {Range} range
   * @param {Spacing} spacing
   * @param {Quantity} quantity
   */
  constructor(range, spacing, quantity) {
    this.range = range;
    this.spacing = spacing;
    const [warp, [low, high]] = [WARPS[spacing], range.map(WARPS[spacing])];
    const reach = Math.max(-low, high);
    /** @type {(value: number) => number} From 0 to 1 within the range. Zero is always white in a signed scale. */
    this.position = (value) => (warp(value) - low) / (high - low);
    const stops = PALETTES[spacing === "signed" ? spacing : quantity === "spread" ? quantity : "value"]
      .split(" ")
      .map((hex) => Uint8Array.fromHex(hex));
    /** Red, green and blue at each of 256 positions. */
    this.colours = Array.from({ length: 256 }, (_, shade) => {
      const share = spacing === "signed" ? 0.5 + (low + ((high - low) * shade) / 255) / (2 * reach) : shade / 255;
      const at = clamp(share, 0, 1 - 1e-9) * (stops.length - 1);
      const [from, to] = stops.slice(Math.floor(at));
      return Array.from(from, (channel, index) => Math.round(channel + (at % 1) * (to[index] - channel)));
    });
  }

  /** @param {number} position */
  css(position) {
    return `rgb(${this.colours[Math.round(255 * clamp(position, 0, 1))].join(" ")})`;
  }

  /** Round values for the legend and for contours, each with its text. */
  get levels() {
    const [low, high] = this.range;
    const step = roundStep((high - low) / 9);
    const even = multiples(this.range, step).map((value) => ({ value, text: precise(value, step) }));
    if (this.spacing === "linear" || this.spacing === "signed" || high < 6 * low || low < 0) return even;
    const top = Math.ceil(Math.log10(high));
    const decades = Array.from({ length: 40 }, (_, index) => top - 39 + index);
    const leads = this.spacing === "root" || high < 100 * low ? [1, 2, 5] : high < 1e5 * low ? [1, 3] : [1];
    let last = -Infinity;
    return decades
      .flatMap((power) => leads.map((lead) => Number(`${lead}e${power}`)))
      .filter((value) => {
        const at = this.position(value);
        const hasRoom = at > 0.02 && at <= 1 && at - last > 0.08;
        if (hasRoom) last = at;
        return hasRoom;
      })
      .map((value) => ({ value, text: precise(value, value) }));
  }
}

/** @type {(ordered: Float64Array, range: Range, quantity: Quantity) => Spacing} */
function suitedSpacing(ordered, [low, high], quantity) {
  if (Math.min(-low, high) > 0.2 * (high - low)) return "signed";
  const isSkewed = quantile(ordered, 0.5) - low < 0.18 * (high - low);
  if (!isSkewed || (quantity === "chance" && high > 0.8)) return "linear";
  return low > 1e-4 * high && high > 3 * low ? "log" : high > 3 * low ? "root" : "linear";
}

/**
 * What is not set is chosen from the values.
 * @type {(values: ArrayLike<number | null>, quantity: Quantity, set?: { spacing?: Spacing, low?: number, high?: number }) => Scale}
 */
export function scaleFor(values, quantity, set = {}) {
  const ordered = sorted(values);
  const inner = [CLIPPED, 1 - CLIPPED].map((level) => quantile(ordered, level));
  let [low, high] = span(inner[0] < inner[1] ? inner : ordered);
  const spacing = set.spacing ?? suitedSpacing(ordered, [low, high], quantity);
  if (quantity === "chance" && spacing === "linear" && high - low > 0.5) [low, high] = [0, 1];
  if (spacing === "log" && low <= 0) [low, high] = high > 0 ? [high / 1000, high] : [0.001, 1];
  const [from, to] = [set.low ?? low, set.high ?? high];
  // One end that is set may lie past the other, which then makes way.
  const room = spacing === "log" ? Math.min(from, to) / 2 : high - low;
  return new Scale(
    from < to ? [from, to] : set.low === undefined ? [to - room, to] : [from, from + room],
    spacing,
    quantity,
  );
}
