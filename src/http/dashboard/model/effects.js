// How the target changes with each input and covariate, while the others stay at their typical values.

import { Plot } from "../chart/plot.js";
import { cellOf, distinct } from "../data/table.js";
import { downloads } from "../ui/actions.js";
import { box, card, fill, hint } from "../ui/dom.js";
import { clamp, evenly, precise, quantile, sorted, span } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { scattered, typical } from "./held.js";
import { suggestions } from "./suggestions.js";

/** @import { Cards } from "./page.js" */
/** @import { Column } from "../data/table.js" */
/** @import { Subject } from "./subject.js" */

const [STEPS, TIME_STEPS, MOST_CATEGORIES, CANDIDATES] = [40, 200, 30, 2000];

/** @param {Subject} subject The coordinates are a real row's, since the middle of a survey may lie in a lake. */
function typicalRecord(subject) {
  const record = Object.fromEntries(
    subject.predictors.map((column) => [column.name, cellOf(column, typical(column, subject.isCategory(column)))]),
  );
  if (!subject.isSpatial) return record;
  const [x, y] = subject.inputs;
  const distances = x.values.map((east, row) =>
    Math.hypot(east - Number(record[x.name]), y.values[row] - Number(record[y.name])),
  );
  const central = distances.indexOf(sorted(distances)[0]);
  return { ...record, [x.name]: x.values[central], [y.name]: y.values[central] };
}

/**
 * @param {Subject} subject
 * @param {Column} column
 */
function sweep(subject, column) {
  if (!subject.isCategory(column)) {
    const xs = evenly(column.range, column.isTime ? TIME_STEPS : STEPS);
    return { axis: column, xs, cells: xs.map((x) => cellOf(column, x)) };
  }
  const cells = distinct(column)
    .slice(0, MOST_CATEGORIES)
    .map((value) => cellOf(column, value));
  /** @type {import("../chart/plot.js").Axis} */
  const axis = { name: column.name, range: [-0.5, cells.length - 0.5], words: cells.map(String) };
  return { axis, xs: [...cells.keys()], cells };
}

/** @type {(subject: Subject, columns: Column[], onPicture?: () => void) => HTMLElement} */
export function effectsCard(subject, columns, onPicture) {
  const [charts, record, sweeps] = [
    box("multiples"),
    typicalRecord(subject),
    columns.map((column) => sweep(subject, column)),
  ];
  const lists = Object.entries(record).map(([name, held]) => [
    name,
    sweeps.flatMap(({ axis, cells }) => cells.map((cell) => (axis.name === name ? cell : held))),
  ]);
  const request = subject.request("predict", {
    at: { columns: Object.fromEntries(lists), crs: subject.crs },
    quantiles: [0.025, 0.975],
  });
  const task = new Task();
  task
    .run(async (ask) => {
      /** @type {Api.Estimates} */
      const { mean, quantiles } = await ask(request);
      // A band that flares at the end of one input must not flatten all the curves.
      const range = span([...mean, quantile(sorted(quantiles[0]), 0.05), quantile(sorted(quantiles[1]), 0.95)], 0.05);
      const effects = sweeps.map(({ axis, xs }) => {
        const [line, ...band] = [mean, ...quantiles].map((values) => values.splice(0, xs.length));
        const plot = new Plot(`${subject.signal.name} against ${axis.name}`, axis, { name: "", range }, "small");
        plot.read = (place, step) => {
          const index = clamp(Math.round((place - xs[0]) / (xs[1] - xs[0] || 1)), 0, xs.length - 1);
          return `${axis.words?.[index] ?? precise(xs[index], step, axis.isTime)}: ${precise(line[index] ?? NaN, (range[1] - range[0]) / 300)}`;
        };
        return { element: plot.show({ xs, line, band }).element, size: span(line).reduce((low, high) => high - low) };
      });
      fill(
        charts,
        effects.sort((a, b) => b.size - a.size).map(({ element }) => element),
      );
    })
    .then(onPicture);
  const where = subject.isSpatial ? ", at a row in the middle of the map" : "";
  const note = hint(
    `How ${subject.signal.name} changes with one while the others are typical${where}. The strongest comes first, and bands hold 95%.`,
  );
  return card("The effect of each", note, charts, task.element);
}

/**
 * For a model that is neither a map nor a curve.
 * @type {(subject: Subject, onPicture: () => void) => Cards}
 */
export function tableCards(subject, onPicture) {
  const { predictors, spec, stem } = subject;
  const picture = effectsCard(subject, predictors, onPicture);
  picture.append(
    downloads(["csv", "json", "arrow"], () => ({
      ...subject.request("predict", { at: { dataset: spec.dataset } }),
      name: `${stem} at the rows`,
    })),
  );
  const suggested = suggestions(subject, () => {
    const columns = scattered(predictors, CANDIDATES);
    /** @type {(column: Column, row: number) => string} */
    const named = ({ name, range }, row) => {
      const cell = columns[name][row];
      return `${name} ${typeof cell === "number" ? precise(cell, (range[1] - range[0]) / 1000) : cell}`;
    };
    return {
      at: { columns },
      show: ({ index }) => index.map((row) => predictors.map((column) => named(column, row)).join(", ")),
    };
  });
  return { picture, extras: [suggested.element] };
}
