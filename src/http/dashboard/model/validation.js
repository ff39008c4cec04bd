// Cross-validation: its controls, its scores and its charts.

import { Plot } from "../chart/plot.js";
import { remembered } from "../ui/address.js";
import { box, button, card, checkbox, field, fill, h, hint, row, select, table, tick } from "../ui/dom.js";
import { percent, span } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { comparison } from "./comparison.js";
import { BASELINES, trust } from "./trust.js";

/** @import { Subject } from "./subject.js" */

/** With more rows, a validation is long work and a large reply, so it waits to be asked for. */
const UNASKED_ROWS = 200000;

/** @type {(title: string, names: string[], range: import("../ui/numbers.js").Range, dots: number[][]) => Plot} */
const againstDiagonal = (title, [x, y], range, dots) =>
  new Plot(title, { name: x, range }, { name: y, range }).show({ xs: range, paths: [range], dots });

/** @param {Api.Validation} validation */
function agreement({ observed, mean }) {
  const rows = [...mean.keys()].filter((row) => mean[row] !== null);
  const dots = [observed, mean].map((values) => rows.map((row) => values[row] ?? NaN));
  const plot = againstDiagonal("Predicted against observed", ["Observed", "Predicted"], span(dots.flat(), 0.04), dots);
  return [plot.stage, hint("Each row is predicted without itself.")];
}

/**
 * @param {Api.Validation} validation For each tenth of the scale of probability, the share of trials that succeeded.
 */
function reliability({ observed, mean, carried = {} }) {
  const [trials] = Object.values(carried);
  const rows = mean.flatMap((expected, row) =>
    expected === null ? [] : [[expected, observed[row] ?? 0, trials?.[row] ?? 1]],
  );
  const bins = [...Map.groupBy(rows, ([expected, , count]) => Math.floor((10 * expected) / count)).values()];
  /** @type {(bin: number[][], part: number) => number} */
  const total = (bin, part) => bin.reduce((sum, each) => sum + each[part], 0);
  const dots = [0, 1].map((part) => bins.map((bin) => (100 * total(bin, part)) / total(bin, 2)));
  const plot = againstDiagonal("Calibration", ["Predicted chance (%)", "Successes (%)"], [-2, 102], dots);
  return [plot.stage, hint("Rows are grouped by their predicted chance. A sound model follows the diagonal.")];
}

/** @param {Api.Validation} validation */
function calibration({ calibration: intervals }) {
  const dots = [intervals.map(({ level }) => 100 * level), intervals.map(({ coverage }) => 100 * coverage)];
  const plot = againstDiagonal("Calibration", ["Interval (%)", "Rows inside (%)"], [0, 102], dots);
  plot.read = (place) => {
    const { level, coverage } = intervals.reduce((best, each) =>
      Math.abs(100 * each.level - place) < Math.abs(100 * best.level - place) ? each : best,
    );
    return `The ${percent(level)} intervals hold ${percent(coverage)}`;
  };
  plot.readout.textContent = plot.read(95, 0);
  return [plot.element, hint("Below the diagonal, the model is too sure of itself.")];
}

/** @param {Api.Validation} validation */
function scoreTable({ scores, baselines }) {
  const rivals = Object.entries(baselines).map(([name, { rmse }]) => [
    BASELINES[name],
    rmse,
    scores.rmse > 0 && `${(rmse / scores.rmse).toFixed(2)}×`,
  ]);
  const others = [
    ["CRPS is ", scores.crps, ", and the mean absolute error ", scores.mae, "."],
    scores.brier !== undefined && [" The Brier score is ", scores.brier, "."],
  ];
  return [
    table(
      ["Predictor", "Typical error (RMSE)", "Over this model's"],
      [[h("strong", {}, "This model"), scores.rmse, ""], ...rivals],
    ),
    hint(others),
  ];
}

/**
 * @param {Subject} subject
 * @param {import("../data/table.js").Column} [series] The input along which the page forecasts.
 */
function methodsFor({ table: { columns, dataset }, inputs, target, isSpatial }, series) {
  const clock = series ?? inputs.find(({ isTime }) => isTime);
  const groups = columns.filter(
    ({ name, words }) => name !== target && words && words.length > 2 && words.length < dataset.row_count / 2,
  );
  /** @type {[string, string, object][]} */
  const forecasts = clock ? [["rolling", "The future, to forecast it", { method: "rolling", column: clock.name }]] : [];
  /** @type {[string, string, object][]} */
  const all = [
    ...(series ? forecasts : []),
    ["auto", "Scattered rows", {}],
    ["loo", "One row at a time", { method: "loo" }],
    ["blocks", isSpatial ? "Whole areas" : "Whole stretches", { method: "blocks" }],
    ...(series ? [] : forecasts),
  ];
  for (const { name } of groups.slice(0, 10))
    all.push([`by ${name}`, `Each ${name}`, { method: "groups", column: name }]);
  return all;
}

/**
 * @param {Subject} subject
 * @param {import("../data/table.js").Column} [series]
 */
export function validationCards(subject, series) {
  const methods = methodsFor(subject, series);
  const method = remembered("validation", select(methods.map(([name, text]) => [name, text])), update);
  const refit = remembered("refit", checkbox(), update);
  const [verdicts, scores, agreed, calibrated] = [box(""), box(""), box(""), box("")];
  const [task, rivals] = [new Task({ result: verdicts }), comparison(subject)];

  function update() {
    [scores, agreed, calibrated].forEach((part) =>
      fill(part, hint("Waiting for the check under “How far to trust it”.")),
    );
    rivals.clear();
    task.run(async (ask) => {
      const split = { ...methods[method.selectedIndex][2], refit: refit.checked || undefined };
      const carry = subject.isChance && subject.sizes ? [subject.sizes] : undefined;
      /** @type {Api.Validation} */
      const validation = await ask(subject.request("validate", { ...split, carry }));
      fill(verdicts, trust(subject, validation));
      fill(scores, scoreTable(validation));
      fill(agreed, agreement(validation));
      fill(calibrated, subject.isChance ? reliability(validation) : calibration(validation));
      rivals.update(split);
    });
  }
  const settings = row(field("Leave out", method), tick("Fit again without them", refit));
  return {
    trust: card(
      "How far to trust it",
      verdicts,
      task.element,
      h("details", {}, h("summary", {}, "Check it another way"), settings),
    ),
    charts: [card("Predicted against observed", agreed), card("Calibration", calibrated)],
    tables: [card("Beside simpler methods", scores), rivals.element],
    start: () =>
      subject.model.rows_used > UNASKED_ROWS
        ? fill(verdicts, button("Check it on rows that it has not seen", update))
        : update(),
  };
}
