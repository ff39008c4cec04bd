// A sample of a dataset's rows, as numbers that can be drawn.

import { call } from "../api/client.js";
import { columnNames } from "../ui/messages.js";
import { DAY_MS, primeFrom, span } from "../ui/numbers.js";

/**
 * @typedef {object} Column
 * @property {string} name
 * @property {Float64Array} values NaN where missing. A limit such as `<0.5` stands at the limit, a word at its index.
 * @property {import("../ui/numbers.js").Range} range Of all rows, not only of the sample.
 * @property {boolean} [isTime]
 * @property {string[]} [words] Of a column of text.
 */

/** Few enough for the first picture not to wait on them. */
const FIRST_CELLS = 40000;
const MOST_CELLS = 900000;

/** @param {unknown} text The service ignores case and surrounding spaces. */
export const fold = (text) => String(text).trim().toLowerCase();

/** @param {Api.Cell | boolean} cell Of a column of numbers or times. */
export function numberOf(cell) {
  if (typeof cell !== "string") return Number(cell);
  // The service reads a time with no zone as UTC, and a browser as local.
  const inUtc = /\d[T ][\d:.]+$/.test(cell) ? `${cell}Z` : cell;
  return /^[<>]/.test(cell)
    ? Number(cell.slice(1))
    : Number.isNaN(Number(cell))
      ? Date.parse(inUtc) / DAY_MS
      : Number(cell);
}

/** @type {(column: Column, value: number) => Api.Cell} As the service takes it. */
export const cellOf = ({ words, isTime }, value) =>
  words?.[value] ?? (isTime ? new Date(Math.round(value * DAY_MS)).toISOString() : value);

/** @type {(name: string, cells: (Api.Cell | null)[], summary?: Api.ColumnSummary) => Column} */
function columnOf(name, cells, summary) {
  if (summary?.type === "text") {
    const spellings = new Map(cells.filter(Boolean).map((cell) => [fold(cell), String(cell).trim()]));
    const keys = [...spellings.keys()].sort();
    const places = new Map(keys.map((key, place) => [key, place]));
    const values = Float64Array.from(cells, (cell) => (cell ? (places.get(fold(cell)) ?? NaN) : NaN));
    return { name, values, words: keys.map((key) => spellings.get(key) ?? key), range: [-0.5, keys.length - 0.5] };
  }
  const values = Float64Array.from(cells, (cell) => (cell === null ? NaN : numberOf(cell)));
  const ends = [summary?.min, summary?.max].flatMap((end) => (end === undefined || end === null ? [] : numberOf(end)));
  return { name, values, isTime: summary?.type === "time", range: span(ends.length ? ends : values) };
}

export class Table {
  /**
   * @param {Api.Dataset} dataset
   * @param {Column[]} columns
   * @param {number} stride
   */
  constructor(dataset, columns, stride) {
    this.dataset = dataset;
    this.columns = columns;
    /** It holds one row in so many. */
    this.stride = stride;
  }

  /** @param {Api.Dataset} dataset */
  static async load(dataset, cells = FIRST_CELLS) {
    // With a prime stride, the sample does not keep to one hour of the day or to a few columns of a grid.
    const stride = primeFrom(Math.ceil(dataset.row_count / Math.max(1000, cells / dataset.columns.length)));
    const sample = Math.ceil(dataset.row_count / stride);
    const reply = await call(`/v1/datasets/${dataset.id}/data?sample=${sample}`);
    const summaries = new Map(dataset.columns.map((summary) => [summary.name, summary]));
    // An object puts names such as 2020 first. Only a raster's coordinates are in no summary.
    const names = [...Object.keys(reply.columns).filter((name) => !summaries.has(name)), ...summaries.keys()];
    names.forEach((name) => columnNames.add(name));
    const columns = names.map((name) => columnOf(name, reply.columns[name], summaries.get(name)));
    return new Table(dataset, columns, Math.ceil(dataset.row_count / sample));
  }

  /** As many rows as a browser draws with ease. */
  async fuller() {
    return this.stride > 1 ? Table.load(this.dataset, MOST_CELLS) : this;
  }

  /** @param {string} name */
  find(name) {
    return this.columns.find((own) => own.name === name) ?? this.columns.find((own) => fold(own.name) === fold(name));
  }

  /** @param {string} name Of a column that is known to be there. */
  column(name) {
    return /** @type {Column} */ (this.find(name));
  }

  /** @param {(row: number) => boolean} isKept */
  filter(isKept) {
    const rows = [...this.columns[0].values.keys()].filter(isKept);
    const columns = this.columns.map((column) => {
      const values = Float64Array.from(rows, (row) => column.values[row]);
      return { ...column, values, range: column.words ? column.range : span(values) };
    });
    return new Table(this.dataset, columns, this.stride);
  }
}

/** @param {Column} column Its different values, in rising order. */
export const distinct = ({ values }) => [...new Set(values)].filter(Number.isFinite).sort((a, b) => a - b);
