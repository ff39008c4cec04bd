// Paling the parts of a map that lie far from any row, where a model can only guess.

import { themed } from "../ui/dom.js";

const PIXELS = 160;
/** "Far" is so many times the spacing that the rows would have if spread evenly, and at least this share of the map. */
const [SPACINGS, LEAST_SHARE] = [1.5, 0.06];

/**
 * @param {number[][]} rows Their x and their y.
 * @param {Api.Box} box
 * @param {number} shape Its width over its height on screen.
 */
export function veil([xs, ys], [west, south, east, north], shape) {
  const [width, height] = [shape, 1].map((side) => Math.ceil((PIXELS * side) / Math.max(shape, 1)));
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(width, height).getContext("2d")
  );
  const reach = Math.max(SPACINGS * Math.sqrt((width * height) / (xs.length || 1)), LEAST_SHARE * PIXELS);
  context.fillStyle = `${themed("page")}b0`;
  context.fillRect(0, 0, width, height);
  const fade = context.createRadialGradient(0, 0, 0.6 * reach, 0, 0, 1.3 * reach);
  fade.addColorStop(0, "#000");
  fade.addColorStop(1, "#0000");
  Object.assign(context, { fillStyle: fade, globalCompositeOperation: "destination-out" });
  const cleared = new Set();
  xs.forEach((x, row) => {
    const [across, down] = [(width * (x - west)) / (east - west), (height * (north - ys[row])) / (north - south)];
    if (cleared.size === cleared.add((across >> 2) * PIXELS + (down >> 2)).size) return;
    context.setTransform(1, 0, 0, 1, across, down);
    context.fillRect(-2 * reach, -2 * reach, 4 * reach, 4 * reach);
  });
  return context.canvas;
}
