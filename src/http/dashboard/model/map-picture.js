// The picture on a model's map: what to compute for the view, and how to paint it.

import { Problem } from "../api/client.js";
import { drawDots } from "../chart/dots.js";
import { cellOf } from "../data/table.js";
import { scaleFor } from "../map/colours.js";
import { legend } from "../map/legend.js";
import { around, overlap } from "../map/plane.js";
import { picture, valueAt } from "../map/raster.js";
import { veil } from "../map/veil.js";
import { lifetime } from "../ui/address.js";
import { box, darkTheme, fill, themed } from "../ui/dom.js";
import { precise } from "../ui/numbers.js";
import { scattered } from "./held.js";
import { Surface, cellSize, centreOf, latticeOf } from "./surface.js";

/** @import { Layer } from "./layers.js" */
/** @import { Lattice } from "./surface.js" */
/** @import { Ask } from "../ui/task.js" */

/**
 * @typedef {object} Settings
 * @property {Layer} layer
 * @property {string} [mask]
 * @property {Parameters<typeof scaleFor>[2]} scale
 * @property {boolean} hasContours
 * @property {boolean} hasRows
 */

/** A picture is not worth a job, and hanging up stops it. This stays below a proxy's patience. */
const WAIT = { wait: 25 };
/** So many places across all slices set their common colour scale. */
const PROBES = 300;

/** @param {unknown} problem A part of the map may lie wholly outside the mask, or outside a raster. */
const isBlank = (problem) => problem instanceof Problem && /covers no cell|no target has a value/.test(problem.message);

export class MapPicture {
  key = box("");
  /** @type {{ settings: Settings, identity: string, surface: Surface, probed?: Api.Values } | undefined} */
  #shown;
  /** @type {Map<string, number>} */
  #firstCells = new Map();
  /** @type {Map<string, Api.Values>} */
  #probed = new Map();
  /** @type {number[][]} */
  #rows = [[], []];
  /** @type {OffscreenCanvas | undefined} */
  #veil;
  /** @type {import("../map/colours.js").Scale | undefined} */
  scale;

  /**
   * @param {import("./subject.js").Subject} subject
   * @param {import("../map/viewport.js").Viewport} viewport
   * @param {import("./held.js").Held} held
   */
  constructor(subject, viewport, held) {
    this.subject = subject;
    this.viewport = viewport;
    this.held = held;
    darkTheme.addEventListener("change", () => this.#recolour(), { signal: lifetime() });
    viewport.paint = (context, view) => this.#paint(context, view);
    viewport.read = (x, y) => {
      const value = this.#shown?.surface.valueAt(x, y) ?? NaN;
      const [low, high] = this.scale?.range ?? [0, 1];
      return Number.isNaN(value)
        ? ": not mapped"
        : `: ${precise(value, Math.min(high - low, 5 * Math.abs(value) || 1) / 500)}`;
    };
  }

  /** @param {string} [mask] Polygons often reach somewhat past the data. */
  domain(mask) {
    return mask ? around(this.viewport.plane, 0.3) : this.viewport.home;
  }

  /** @type {(box: Api.Box, cells: number) => Lattice} */
  lattice(box, cells) {
    const { width, height } = this.#within(box);
    return latticeOf(box, width / height, cells);
  }

  /** @param {string} [mask] The one grid of a simulation. A dense model draws in cubic time. */
  drawnLattice(mask) {
    return this.lattice(this.domain(mask), this.subject.model.solver === "dense" ? 5000 : 22000);
  }

  /** @type {(lattice: Lattice, mask?: string) => object} */
  at(lattice, mask) {
    const [{ crs, axes }, count] = [this.viewport.plane, lattice.rows * lattice.columns];
    /** @param {string} name */
    const along = (name) => {
      const axis = axes.findIndex((column) => column.name === name);
      return Array.from({ length: count }, (_, index) => cellOf(axes[axis], centreOf(lattice, index)[axis]));
    };
    return { grid: { bounds: lattice.box, cell: cellSize(lattice), mask }, crs, ...this.held.at(count, along) };
  }

  /** @type {(settings: Settings, ask: Ask, onPicture: () => void) => Promise<void>} */
  async update(settings, ask, onPicture) {
    const [{ layer, mask }, identity] = [settings, this.#identity(settings)];
    const kept = this.#shown?.identity === identity ? this.#shown.surface : undefined;
    const surface = kept ?? new Surface(this.domain(mask), this.#firstCells.get(layer.key));
    /** @type {unknown} */
    let blank;
    /** @param {Lattice} lattice */
    const compute = (lattice) =>
      ask(layer.request(this.at(lattice, mask)), WAIT).then(layer.values, (problem) => {
        if (!isBlank((blank = problem))) throw problem;
        return Array(lattice.rows * lattice.columns).fill(null);
      });
    const first = layer.isDrawn ? this.drawnLattice(mask) : this.lattice(surface.domain, surface.firstCells);
    const [probed] = await Promise.all([this.#probe(layer, ask), kept ?? surface.add(first, compute)]);
    const show = () => {
      this.#shown = { settings, identity, surface, probed };
      this.#firstCells.set(layer.key, surface.firstCells);
      this.#recolour();
      onPicture();
    };
    // A mere move has been painted already.
    if (kept && JSON.stringify(settings) === JSON.stringify(this.#shown?.settings)) onPicture();
    else {
      this.#place(this.subject);
      show();
    }
    const seen = overlap(this.viewport.view.box, surface.domain);
    if (seen && !layer.isDrawn)
      await surface.refine(this.#within(this.viewport.isAtHome ? surface.domain : seen), compute, show);
    if (blank && this.viewport.isAtHome && !surface.grids.some(({ values }) => values.some(Number.isFinite))) {
      throw mask
        ? new Problem({
            detail: "the mask lies outside the map; is it in another coordinate system?",
            errors: [{ pointer: "/at/grid/mask" }],
          })
        : blank;
    }
  }

  /** @param {import("./subject.js").Subject} fuller */
  useRows(fuller) {
    this.subject = fuller;
    this.#place(fuller);
    this.viewport.repaint();
  }

  /** @param {Settings} settings */
  #identity({ layer, mask }) {
    return JSON.stringify([layer.key, mask, this.held.cells()]);
  }

  /** @type {(box: Api.Box) => import("../map/viewport.js").View} A box, with the size that it has on screen. */
  #within(box) {
    const {
      box: [west, south, east, north],
      width,
      height,
    } = this.viewport.view;
    return {
      box,
      width: (width * (box[2] - box[0])) / (east - west),
      height: (height * (box[3] - box[1])) / (north - south),
    };
  }

  /** @type {(layer: Layer, ask: Ask) => Promise<Api.Values | undefined>} */
  async #probe(layer, ask) {
    if (!this.held.columns.length || this.#probed.has(layer.key)) return this.#probed.get(layer.key);
    const { predictors, crs } = this.subject;
    const values = layer.values(await ask(layer.request({ columns: scattered(predictors, PROBES), crs }), WAIT));
    this.#probed.set(layer.key, values);
    return values;
  }

  /** @param {import("./subject.js").Subject} subject */
  #place(subject) {
    const [x, y] = subject.inputs;
    const places = this.held.rows(subject).map((row) => this.viewport.plane.place(x.values[row], y.values[row]));
    this.#rows = [0, 1].map((axis) => places.map((place) => place[axis]));
  }

  #recolour() {
    const overview = this.#shown?.surface.overview;
    if (!this.#shown || !overview) return;
    const {
      settings: { layer, scale, mask },
      probed,
    } = this.#shown;
    const stride = Math.ceil(overview.values.length / 10007);
    const everywhere = overview.values.filter((_, index) => index % stride === 0);
    // Where the model runs off beyond the rows, it must not take the colours with it.
    const [xs, ys] = this.#rows.map((axis) => axis.filter((_, row) => row % Math.ceil(axis.length / 5003) === 0));
    const atRows = xs.map((x, row) => valueAt(overview, x, ys[row])).filter(Number.isFinite);
    const isNear = layer.quantity !== "spread" && atRows.length >= 30;
    this.scale = scaleFor(probed ?? (isNear ? atRows : everywhere), layer.quantity, scale);
    const isVeiled = this.subject.isSpatial && !mask && layer.quantity !== "spread";
    this.#veil = isVeiled ? veil(this.#rows, overview.box, overview.columns / overview.rows) : undefined;
    this.viewport.title = layer.title;
    fill(this.key, legend(layer.title, this.scale));
    const whole = { box: overview.box, width: overview.columns, height: overview.rows };
    this.viewport.lay("beneath", picture([overview], this.scale, whole), overview.box);
    this.viewport.repaint();
  }

  /** @type {import("../map/viewport.js").Viewport["paint"]} */
  #paint(context, view) {
    if (!this.#shown || !this.scale) return;
    const {
      surface,
      settings: { hasContours, hasRows },
    } = this.#shown;
    // The coarse picture beneath is for dragging, and must not show through a mask.
    context.fillStyle = themed("page");
    context.fillRect(0, 0, view.width, view.height);
    const contours = hasContours ? this.scale.levels.map(({ value }) => value) : [];
    context.drawImage(picture(surface.grids, this.scale, view, contours), 0, 0);
    if (this.#veil) {
      const [{ box, width, height }, [west, , , north]] = [this.#within(surface.domain), view.box];
      const [left, top] = [
        (width * (box[0] - west)) / (box[2] - box[0]),
        (height * (north - box[3])) / (box[3] - box[1]),
      ];
      context.drawImage(this.#veil, left, top, width, height);
    }
    if (hasRows) drawDots(context, view, this.#rows, { colour: "#000b", rim: "#fff", cover: 0.02, largest: 2.6 });
  }
}
