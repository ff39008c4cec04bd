// Controls for the inputs and covariates that a picture holds still.

import { cellOf, distinct } from "../data/table.js";
import { remembered, save, saved } from "../ui/address.js";
import { box, button, field, h, select } from "../ui/dom.js";
import { clamp, multiples, precise, primeFrom, quantile, roundStep, sorted } from "../ui/numbers.js";

/** @import { Column } from "../data/table.js" */
/** @import { Subject } from "./subject.js" */

const MOST_STOPS = 2000;
/** A second, a minute, ten minutes, an hour and a day. */
const CLOCK_STEPS = [1 / 86400, 1 / 1440, 1 / 144, 1 / 24, 1];

/** @type {(column: Column, isCategory: boolean) => number} The commonest category, or else the median. */
export function typical({ values }, isCategory) {
  const known = sorted(values);
  if (!isCategory) return quantile(known, 0.5);
  return [...Map.groupBy(known, (value) => value).values()].reduce((most, rows) =>
    rows.length > most.length ? rows : most,
  )[0];
}

/** @param {Column} column The values that were measured at if rows share them, and otherwise round ones. */
function stopsOf(column) {
  const {
    range: [low, high],
    isTime,
    values,
  } = column;
  const seen = distinct(column);
  if (seen.length <= Math.min(MOST_STOPS, values.length / 2)) return { stops: seen, areShared: true };
  const step = isTime
    ? (CLOCK_STEPS.findLast((each) => high - low > 10 * each) ?? (high - low) / 10)
    : roundStep((high - low) / 200);
  return { stops: multiples([low, high], step * Math.ceil((high - low) / step / MOST_STOPS)), areShared: false };
}

/**
 * @param {Column} column
 * @param {number[]} stops
 */
function namer({ words, isTime }, stops) {
  const step = isTime
    ? (CLOCK_STEPS.findLast((each) => stops.every((stop) => Math.abs(stop / each - Math.round(stop / each)) < 1e-4)) ??
      0)
    : 0;
  return (/** @type {number} */ value) => words?.[value] ?? precise(value, step, isTime);
}

/**
 * @param {Column} column
 * @param {() => void} onChange
 */
function chooser(column, onChange) {
  const stops = distinct(column);
  const textOf = namer(column, stops);
  const options = select(
    stops.map((stop) => [textOf(stop), textOf(stop)]),
    textOf(typical(column, true)),
  );
  const control = remembered(`at.${column.name}`, options, onChange);
  return {
    column,
    areShared: true,
    textOf,
    element: field(column.name, control),
    value: () => stops[control.selectedIndex],
  };
}

/**
 * @param {Column} column
 * @param {() => void} onChange
 */
function slider(column, onChange) {
  const { stops, areShared } = stopsOf(column);
  const [key, textOf, middle] = [`at.${column.name}`, namer(column, stops), typical(column, false)];
  const linked = stops.findIndex((stop) => textOf(stop) === saved(key));
  const start =
    linked < 0
      ? Math.max(
          0,
          stops.findLastIndex((stop) => stop <= middle),
        )
      : linked;
  const control = h("input", {
    type: "range",
    min: "0",
    max: String(stops.length - 1),
    value: String(start),
    ariaLabel: column.name,
  });
  const [value, caption] = [() => stops[control.valueAsNumber], h("output")];
  const name = () => (caption.value = control.ariaValueText = textOf(value()));
  /** @param {number} by */
  function step(by) {
    control.valueAsNumber = clamp(control.valueAsNumber + by, 0, stops.length - 1);
    save(key, name());
    onChange();
  }
  Object.assign(control, { oninput: name, onchange: () => step(0) });
  name();
  const [back, on] = [-1, 1].map((by) =>
    Object.assign(
      button(by < 0 ? "‹" : "›", () => step(by)),
      { ariaLabel: `${by < 0 ? "Previous" : "Next"} ${column.name}` },
    ),
  );
  return {
    column,
    areShared,
    textOf,
    value,
    element: box("slider", h("span", {}, `${column.name}: `, caption), back, control, on),
  };
}

/**
 * @param {Subject} subject
 * @param {Column[]} spanned The inputs that the picture itself runs along.
 * @param {() => void} onChange
 */
export function heldControls(subject, spanned, onChange) {
  const columns = subject.predictors.filter((column) => !spanned.includes(column));
  const parts = columns.map((column) => (subject.isCategory(column) ? chooser : slider)(column, onChange));
  const cells = () => Object.fromEntries(parts.map(({ column, value }) => [column.name, cellOf(column, value())]));
  return {
    columns,
    elements: parts.map(({ element }) => element),
    cells,
    /** For a file's name. */
    words: () => parts.slice(0, 3).map(({ column, textOf, value }) => `${column.name} ${textOf(value())}`),

    /**
     * The held values as a grid or a range of so many targets takes them.
     * @param {number} count
     * @param {(name: string) => Api.Cell[]} along The values of a spanned input, should it be a covariate too.
     */
    at(count, along) {
      const held = cells();
      const fixed = Object.fromEntries(
        subject.inputs.filter(({ name }) => Object.hasOwn(held, name)).map(({ name }) => [name, held[name]]),
      );
      const covariates = Object.fromEntries(
        subject.covariates.map(({ name }) => [
          name,
          Object.hasOwn(held, name) ? Array(count).fill(held[name]) : along(name),
        ]),
      );
      return { ...(Object.keys(fixed).length && { fixed }), ...(subject.covariates.length && { covariates }) };
    },

    /** @param {Subject} source Its rows that have the target and lie in this slice. */
    rows({ table, signal }) {
      const tests = parts
        .filter(({ column, areShared }) => areShared && subject.inputs.includes(column))
        .map(({ column, value }) => {
          const own = table.column(column.name);
          const wanted = own.words
            ? own.words.findIndex((word) => word.toLowerCase() === column.words?.[value()].toLowerCase())
            : value();
          return (/** @type {number} */ row) => own.values[row] === wanted;
        });
      return [...signal.values.keys()].filter(
        (row) => Number.isFinite(signal.values[row]) && tests.every((test) => test(row)),
      );
    },
  };
}

/** @typedef {ReturnType<typeof heldControls>} Held */

/**
 * Targets spread through the whole of the data, as `at.columns` takes them. Each column follows a sequence of its own.
 * @type {(columns: Column[], count: number) => Record<string, Api.Cell[]>}
 */
export function scattered(columns, count) {
  let prime = 1;
  const entries = columns.map((column) => {
    prime = primeFrom(prime + 1);
    const known = sorted(column.values);
    // Richtmyer's sequence: the multiples of a prime's square root.
    return [
      column.name,
      Array.from({ length: count }, (_, index) =>
        cellOf(column, quantile(known, ((index + 1) * Math.sqrt(prime)) % 1)),
      ),
    ];
  });
  return Object.fromEntries(entries);
}
