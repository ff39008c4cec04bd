// What a model's page is about: one target of one model, with the rows that it was fitted to.

import { call } from "../api/client.js";
import { couldBeDegrees } from "../data/roles.js";
import { Table, fold, numberOf } from "../data/table.js";
import { areCoordinates } from "../map/plane.js";
import { nameOf } from "../ui/dom.js";
import { span } from "../ui/numbers.js";

/** @import { Column } from "../data/table.js" */

const COUNTS = ["binomial", "poisson", "negative_binomial"];

/** @param {Api.Spec} spec */
export const targetsOf = (spec) => [spec.target].flat();

/** @type {(kernel: Api.Kernel) => Api.Kernel[]} */
export const leavesOf = (kernel) => kernel.terms?.flatMap(leavesOf) ?? [kernel];

/** @type {(column: Column, condition: Api.Condition) => (row: number) => boolean} */
function meets({ values, words, isTime }, condition) {
  /** @param {Api.Cell | boolean} cell A date takes in its whole day. */
  const endOf = (cell) => numberOf(cell) + (isTime && /^[\d-]{10}$/.test(String(cell)) ? 1 - 1e-9 : 0);
  if (typeof condition === "object" && !Array.isArray(condition)) {
    const [low, high] = [numberOf(condition.min ?? -Infinity), endOf(condition.max ?? Infinity)];
    return (row) => low <= values[row] && values[row] <= high;
  }
  const cells = [condition].flat();
  if (words) return (row) => cells.some((cell) => fold(cell) === fold(words[values[row]]));
  const ranges = cells.map((cell) => [numberOf(cell), endOf(cell)]);
  return (row) => ranges.some(([low, high]) => low <= values[row] && values[row] <= high);
}

export class Subject {
  /**
   * @param {Api.Model} model
   * @param {string} target
   * @param {Table} all
   */
  constructor(model, target, all) {
    const { spec } = model;
    const conditions = Object.entries(spec.where ?? {}).map(([name, condition]) => meets(all.column(name), condition));
    this.model = model;
    this.spec = spec;
    this.target = target;
    this.table = conditions.length ? all.filter((row) => conditions.every((isMet) => isMet(row))) : all;
    this.inputs = spec.inputs.map((name) => this.table.column(name));
    const given = spec.mean.covariates?.filter((name) => !spec.mean.rasters?.[name]) ?? [];
    /** Those that no raster gives. */
    this.covariates = given.map((name) => this.table.column(name));
    this.predictors = [...new Set([...this.inputs, ...this.covariates])];
    this.holdsCounts = COUNTS.includes(spec.likelihood?.type ?? "");
    this.isChance = spec.likelihood?.type === "binomial";
    /** The column of trials or of exposure. */
    this.sizes = this.#own(spec.likelihood?.trials_column ?? spec.likelihood?.exposure_column);
    this.signal = this.#signal();
    this.touchesFloor = this.table.column(target).range[0] <= (this.#own(spec.floor) ?? -Infinity);
    const [x, y] = this.inputs;
    const hasCrs = spec.crs && spec.crs !== "none";
    /** Of the rows' own coordinates, which the model may have projected. */
    this.crs = hasCrs ? (all.dataset.crs ?? (couldBeDegrees(x, y) ? "EPSG:4326" : spec.crs)) : undefined;
    /** Whether the first two inputs can span a map. */
    this.hasPlane = Boolean(y) && !this.isCategory(x) && !this.isCategory(y);
    this.isSpatial = this.hasPlane && areCoordinates([x, y], this.crs);
    /** The start of a file's name. */
    this.stem = [nameOf(model), ...(targetsOf(spec).length > 1 ? [target] : [])].join(" ");
  }

  /** @type {(reference: string, target: string | null) => Promise<Subject>} */
  static async load(reference, target) {
    /** @type {Api.Model} */
    const model = await call(`/v1/models/${reference}`);
    const targets = targetsOf(model.spec);
    const table = await Table.load(await call(`/v1/datasets/${model.spec.dataset}`));
    // A sample may hold next to none of the rows that a condition picks.
    return new Subject(
      model,
      targets.find((name) => name === target) ?? targets[0],
      model.spec.where ? await table.fuller() : table,
    );
  }

  /** @type {Promise<Subject> | undefined} */
  #fuller;

  /** The same with more of the rows, for a closer look. */
  fuller() {
    return (this.#fuller ??= this.table.fuller().then((table) => new Subject(this.model, this.target, table)));
  }

  /** @param {Column} column */
  isCategory({ name, words }) {
    return Boolean(words || this.spec.categorical?.includes(name));
  }

  /** @type {(operation: string, body: object) => Api.Request} */
  request(operation, body) {
    const target = targetsOf(this.spec).length > 1 ? this.target : undefined;
    return { path: `/v1/models/${this.model.id}/${operation}`, body: { ...body, target } };
  }

  /** @type {<T>(field: Api.PerTarget<T> | undefined) => T | undefined} */
  #own(field) {
    return (Array.isArray(field) ? field[targetsOf(this.spec).indexOf(this.target)] : field) ?? undefined;
  }

  /** @returns {Column} The target as the model's outputs describe it: for one trial, or an exposure of 1. */
  #signal() {
    const { values: cells, words } = this.table.column(this.target);
    const positive = this.#own(this.spec.likelihood?.positive);
    const sizes = this.sizes ? this.table.column(this.sizes).values : undefined;
    const values = cells.map((value, row) =>
      positive && Number.isFinite(value)
        ? Number(fold(words?.[value] ?? value) === fold(positive))
        : value / (sizes ? sizes[row] || NaN : 1),
    );
    const kind = this.isChance ? "chance of " : this.holdsCounts ? "rate of " : "";
    return { name: `${kind}${this.target}${positive ? ` being “${positive}”` : ""}`, values, range: span(values) };
  }
}
