// The plane that a map is drawn in, chosen so that the data keep their shape.

import { coordinatePairs, couldBeDegrees } from "../data/roles.js";
import { precise, sorted, span } from "../ui/numbers.js";

/** @import { Column } from "../data/table.js" */
/** @typedef {(x: number, y: number) => [number, number]} Conversion */

/**
 * @typedef {object} Plane
 * @property {Column[]} axes
 * @property {string} [crs]
 * @property {Api.Box} box Of the data.
 * @property {Api.Box} world Nothing lies beyond it.
 * @property {number} [aspect] The length of a unit of x over that of y. Left out, the two are unlike.
 * @property {Conversion} place From the data's coordinates.
 * @property {(x: number, y: number, pixel: number[]) => string} describe
 * @property {(value: number, step: number, axis: number) => string} [label] Of an axis.
 * @property {string} [note]
 */

const RADIAN = Math.PI / 180;
/** @type {Api.Box} */
const EVERYWHERE = [-Infinity, -Infinity, Infinity, Infinity];

/** @type {(xs: Iterable<number>, ys: Iterable<number>) => Api.Box} */
function boxOf(xs, ys) {
  const [[west, east], [south, north]] = [span(xs), span(ys)];
  return [west, south, east, north];
}

/** @type {(axes: Column[], point: number[], steps: number[]) => string} */
const inWords = (axes, point, steps) =>
  axes.map(({ name, isTime }, axis) => `${name} ${precise(point[axis], steps[axis], isTime)}`).join(", ");

/**
 * Polar stereographic on WGS 84, true at 71°: Snyder (1987), equations 15-9, 21-34 and 7-9.
 * @type {(axes: Column[], pole: number) => Plane}
 */
function polar(axes, pole) {
  const [radius, e, standard] = [6378137, 0.0818191908426215, 71 * RADIAN];
  /** @param {number} lat */
  const flattening = (lat) => ((1 - e * Math.sin(lat)) / (1 + e * Math.sin(lat))) ** (e / 2);
  /** @param {number} lat */
  const t = (lat) => Math.tan(Math.PI / 4 - lat / 2) / flattening(lat);
  const scale = (radius * Math.cos(standard)) / Math.sqrt(1 - (e * Math.sin(standard)) ** 2) / t(standard);
  /** @type {Conversion} */
  const place = (lon, lat) => {
    const distance = scale * t(pole * lat * RADIAN);
    return [distance * Math.sin(lon * RADIAN), -pole * distance * Math.cos(lon * RADIAN)];
  };
  /** @type {Plane["describe"]} */
  const describe = (x, y, [metres]) => {
    let lat = 0;
    for (let turn = 0; turn < 6; turn++)
      lat = Math.PI / 2 - 2 * Math.atan((Math.hypot(x, y) / scale) * flattening(lat));
    return inWords(axes, [Math.atan2(x, -pole * y) / RADIAN, (pole * lat) / RADIAN], [metres / 111e3, metres / 111e3]);
  };
  const points = Array.from(axes[0].values, (lon, row) => place(lon, axes[1].values[row]));
  const crs = pole > 0 ? "EPSG:3995" : "EPSG:3031";
  const note = `Seen from above the ${pole > 0 ? "North" : "South"} Pole, in ${crs}.`;
  const box = boxOf(
    points.map(([x]) => x),
    points.map(([, y]) => y),
  );
  return { axes, crs, box, world: [-6e6, -6e6, 6e6, 6e6], aspect: 1, place, describe, note };
}

/** @type {(axes: Column[], crs?: string) => Plane} */
function geographic(axes, crs) {
  const [x, y] = axes;
  const longitudes = sorted(x.values.map((lon) => lon - 360 * Math.floor((lon + 180) / 360)));
  const gaps = longitudes.map(
    (lon, index) => lon - (index ? longitudes[index - 1] : longitudes[longitudes.length - 1] - 360),
  );
  const widest = gaps.reduce((most, gap) => Math.max(most, gap), 0);
  const [south, north] = y.range;
  if (widest < 300 && (south > 50 || north < -50)) return polar(axes, Math.sign(north));
  // The globe is cut in the widest gap between the rows, or as is usual if there is none to speak of.
  const isWorldwide = widest < 60;
  const cut = isWorldwide ? -180 : longitudes[gaps.indexOf(widest)] - widest / 2;
  const start = cut > 0 ? cut - 360 : Math.max(cut, -360);
  /** @type {Conversion} */
  const place = (lon, lat) => [lon - 360 * Math.floor((lon - start) / 360), lat];
  /** @param {number} lon As the data would have it. */
  const shown = (lon) => lon - 360 * Math.floor((lon + (x.range[1] > 180 ? 0 : 180)) / 360);
  return {
    axes,
    crs,
    box: boxOf(
      [...x.values, ...x.range].map((lon) => place(lon, 0)[0]),
      y.range,
    ),
    world: [start, -90, start + 360, 90],
    aspect: isWorldwide ? 1 : Math.cos(((south + north) / 2) * RADIAN),
    place,
    describe: (lon, lat, pixel) => inWords(axes, [shown(lon), lat], pixel),
    label: (value, step, axis) => `${precise(axis ? value : shown(value), step)}°`,
  };
}

/**
 * @param {Column[]} axes
 * @param {{ crs?: string, inDegrees: boolean }} system
 * @returns {Plane}
 */
export function planeOf(axes, { crs, inDegrees }) {
  const [x, y] = axes;
  if (inDegrees && couldBeDegrees(x, y)) return geographic(axes, crs);
  return {
    axes,
    crs,
    box: boxOf(x.range, y.range),
    world: EVERYWHERE,
    aspect: areCoordinates(axes, crs) ? 1 : undefined,
    place: (east, north) => [east, north],
    describe: (east, north, pixel) => inWords(axes, [east, north], pixel),
    label: (value, step, axis) => axes[axis].words?.[value] ?? precise(value, step, axes[axis].isTime),
  };
}

/** @type {(axes: Column[], crs?: string) => boolean} */
export const areCoordinates = (axes, crs) =>
  axes.length === 2 && Boolean(crs || Object.values(coordinatePairs(axes)).some(Boolean));

/** @type {(plane: Plane, share: number) => Api.Box} The data's box, with a margin. */
export function around({ box: [west, south, east, north], world, aspect }, share) {
  const [width, height] = [east - west, north - south];
  // Beside a long narrow survey, a share of its width would be no room at all.
  const [dx, dy] = aspect
    ? [Math.max(width, (0.3 * height) / aspect), Math.max(height, 0.3 * width * aspect)]
    : [width, height];
  return overlap([west - share * dx, south - share * dy, east + share * dx, north + share * dy], world) ?? world;
}

/** @type {(a: Api.Box, b: Api.Box) => Api.Box | undefined} */
export function overlap(a, b) {
  const [west, south, east, north] = a.map((side, index) => (index < 2 ? Math.max : Math.min)(side, b[index]));
  return west < east && south < north ? [west, south, east, north] : undefined;
}
