// Painting grids of values, with contours.

import { clamp } from "../ui/numbers.js";

/** @import { Scale } from "./colours.js" */
/** @import { View } from "./viewport.js" */
/** @typedef {{ box: Api.Box, columns: number, rows: number, values: Float64Array }} Grid NaN where it has no answer. */

/** @type {(grid: Grid, x: number, y: number) => boolean} */
export const holds = ({ box }, x, y) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];

/**
 * Bilinear between the centres of cells, and that of the nearest beside one with no answer.
 * @type {(grid: Grid, x: number, y: number) => number}
 */
export function valueAt({ box, columns, rows, values }, x, y) {
  const across = clamp((columns * (x - box[0])) / (box[2] - box[0]) - 0.5, 0, columns - 1);
  const down = clamp((rows * (box[3] - y)) / (box[3] - box[1]) - 0.5, 0, rows - 1);
  // This runs for each pixel, where destructuring would take most of the time.
  const east = across - (across | 0);
  const south = down - (down | 0);
  const first = (down | 0) * columns + (across | 0);
  const right = east ? 1 : 0;
  const below = south ? columns : 0;
  const upper = values[first] * (1 - east) + values[first + right] * east;
  const lower = values[first + below] * (1 - east) + values[first + below + right] * east;
  const value = upper * (1 - south) + lower * south;
  return Number.isNaN(value) ? values[Math.round(down) * columns + Math.round(across)] : value;
}

/** @type {(grids: Grid[], scale: Scale, view: View) => Float32Array} Each pixel takes the first grid that holds it. */
function positions(grids, scale, { box: [west, south, east, north], width, height }) {
  const warped = grids.map((grid) => ({ ...grid, values: grid.values.map(scale.position) }));
  const found = new Float32Array(width * height).fill(NaN);
  for (let row = 0; row < height; row++) {
    const y = north - ((row + 0.5) * (north - south)) / height;
    for (let column = 0; column < width; column++) {
      const x = west + ((column + 0.5) * (east - west)) / width;
      let index = 0;
      while (index < warped.length && !holds(warped[index], x, y)) index++;
      if (index < warped.length) found[row * width + column] = valueAt(warped[index], x, y);
    }
  }
  return found;
}

/**
 * @param {Grid[]} grids The finest first.
 * @param {Scale} scale
 * @param {View} view
 * @param {number[]} [contours]
 */
export function picture(grids, scale, view, contours = []) {
  const { width, height } = view;
  const [found, image, levels] = [
    positions(grids, scale, view),
    new ImageData(width, height),
    contours.map(scale.position),
  ];
  const nearestLevel = scale.colours.map((_, shade) =>
    levels.reduce(
      (best, level) => (Math.abs(level - shade / 255) < Math.abs(best - shade / 255) ? level : best),
      Infinity,
    ),
  );
  const [{ data }, { colours }] = [image, scale];
  for (let pixel = 0; pixel < found.length; pixel++) {
    const position = found[pixel];
    if (Number.isNaN(position)) continue;
    const shade = Math.round(255 * clamp(position, 0, 1));
    let ink = 0;
    if (levels.length && (pixel + 1) % width) {
      // A line fades over the pixel's distance from its level.
      const slope = Math.sqrt((found[pixel + 1] - position) ** 2 + (found[pixel + width] - position) ** 2);
      ink = 0.55 * Math.max(0, 1 - Math.abs(position - nearestLevel[shade]) / slope || 0);
    }
    const colour = colours[shade];
    // Light on dark, by the level's colour and not the pixel's, so that both sides of a line agree.
    const line = ink && colours[Math.round(255 * clamp(nearestLevel[shade], 0, 1))][1] < 100 ? 255 : 0;
    for (let channel = 0; channel < 3; channel++)
      data[4 * pixel + channel] = colour[channel] + ink * (line - colour[channel]);
    data[4 * pixel + 3] = 255;
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}
