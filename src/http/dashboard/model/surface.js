// One layer of a map as the grids that have been computed of it: coarse ones first, then finer where the user looks.

import { holds, valueAt } from "../map/raster.js";
import { clamp } from "../ui/numbers.js";

/** @import { Grid } from "../map/raster.js" */
/** @typedef {Omit<Grid, "values">} Lattice */
/** @typedef {Grid & { milliseconds: number }} TimedGrid */

/** So few take a fifth of a second for the sd of a dense model of 4,000 rows. */
const FIRST_CELLS = 600;
const MOST_CELLS = 120000;
const PIXELS_PER_CELL = 4;
/** A step that is quicker than the first goes unnoticed, and none is begun that may outlast the second. */
const [QUICK_MS, LONGEST_MS] = [350, 6000];
const KEPT_GRIDS = 6;

/** @type {(box: Api.Box, shape: number, cells: number) => Lattice} `shape` is its width over its height on screen. */
export function latticeOf(box, shape, cells) {
  const rows = clamp(Math.round(Math.sqrt(cells / shape)), 2, Math.floor(cells / 2));
  return { box, rows, columns: Math.round(cells / rows) };
}

/** @param {Lattice} lattice */
export const cellSize = ({ box, columns, rows }) => [(box[2] - box[0]) / columns, (box[3] - box[1]) / rows];

/** @type {(lattice: Lattice, index: number) => number[]} */
export function centreOf(lattice, index) {
  const [{ box, columns }, [width, height]] = [lattice, cellSize(lattice)];
  return [box[0] + ((index % columns) + 0.5) * width, box[3] - (Math.floor(index / columns) + 0.5) * height];
}

/** @param {Lattice} lattice */
const coarseness = (lattice) => cellSize(lattice).reduce((width, height) => width * height);

/** @type {(grid: Grid, box: Api.Box) => boolean} */
const covers = (grid, [west, south, east, north]) => holds(grid, west, south) && holds(grid, east, north);

export class Surface {
  /** @type {TimedGrid[]} The finest first. */
  grids = [];

  /**
   * @param {Api.Box} domain
   * @param {number} [firstCells]
   */
  constructor(domain, firstCells = FIRST_CELLS) {
    this.domain = domain;
    /** The most cells that have come quickly, for the next surface of this kind to start with. */
    this.firstCells = firstCells;
  }

  /** The finest grid of the whole. */
  get overview() {
    return this.grids.find((grid) => covers(grid, this.domain));
  }

  /** @type {(x: number, y: number) => number} */
  valueAt(x, y) {
    const grid = this.grids.find((each) => holds(each, x, y));
    return grid ? valueAt(grid, x, y) : NaN;
  }

  /** @type {(lattice: Lattice, compute: (lattice: Lattice) => Promise<Api.Values>) => Promise<TimedGrid>} */
  async add(lattice, compute) {
    const started = performance.now();
    const values = Float64Array.from(await compute(lattice), (value) => value ?? NaN);
    const grid = { ...lattice, values, milliseconds: performance.now() - started };
    if (grid.milliseconds < QUICK_MS && values.some(Number.isFinite))
      this.firstCells = Math.max(this.firstCells, values.length);
    const { overview } = this;
    const others = this.grids.filter((old) => coarseness(old) < coarseness(grid) || !covers(grid, old.box));
    const kept = others.filter((old, index) => old === overview || index < KEPT_GRIDS);
    this.grids = [grid, ...kept].sort((a, b) => coarseness(a) - coarseness(b));
    return grid;
  }

  /**
   * Computes ever finer grids of a box, until they are as fine as the screen or would take too long.
   * @param {import("../map/viewport.js").View} view
   * @param {(lattice: Lattice) => Promise<Api.Values>} compute
   * @param {() => void} onGrid
   */
  async refine({ box, width, height }, compute, onGrid) {
    const most = clamp((width * height) / PIXELS_PER_CELL, 16, MOST_CELLS);
    for (let cells = Math.min(this.firstCells, most); ;) {
      const lattice = latticeOf(box, width / height, cells);
      let grid = this.grids.find((old) => covers(old, box) && coarseness(old) < 1.5 * coarseness(lattice));
      if (!grid) {
        grid = await this.add(lattice, compute);
        onGrid();
      }
      const wanted = cells * clamp((2 * QUICK_MS) / grid.milliseconds, 4, 32);
      const next = wanted > most / 2 ? most : wanted;
      if (cells >= most || (grid.milliseconds * next) / grid.values.length > LONGEST_MS) return;
      cells = next;
    }
  }
}
