// What a model is: in plain words, and then in numbers.

import { card, folded, h, hint, table } from "../ui/dom.js";
import { inWords, sentence } from "../ui/messages.js";
import { figure, percent } from "../ui/numbers.js";
import { leavesOf } from "./subject.js";

/** @import { Children } from "../ui/dom.js" */

/** @param {Api.Spec} spec */
export function outline({ kernel, transform, likelihood, mean }) {
  const kinds = [...new Set(leavesOf(kernel).map(({ type }) => inWords(type)))];
  const others = [transform?.type, likelihood?.type].filter((type) => type && type !== "none" && type !== "gaussian");
  return [
    ...kinds,
    ...others.map((type) => inWords(String(type))),
    ...(mean.degree ? ["a trend"] : []),
    ...(mean.covariates ?? []),
  ].join(", ");
}

/** @type {(value: unknown) => Children} */
function shown(value) {
  if (!Array.isArray(value)) return typeof value === "number" ? value : String(value ?? "none");
  return Array.isArray(value[0])
    ? value.map((line) => h("div", {}, shown(line)))
    : value.map((each, index) => [index > 0 && "; ", shown(each)]);
}

/** @type {(title: string, fields: object, note?: string) => Children[][]} */
const section = (title, fields, note) => [
  [h("strong", {}, title), note],
  ...Object.entries(fields).map(([name, value]) => [inWords(name), name === "type" ? inWords(value) : shown(value)]),
];

/** @type {(kernel: Api.Kernel) => Children[][]} */
function kernelRows({ type, terms, inputs, parameters, ...own }) {
  if (!terms) return section(inWords(type), { ...own, ...parameters }, inputs?.join(", "));
  return terms.flatMap((term, index) => [
    ...(index ? [[type === "product" ? "times" : "plus"]] : []),
    ...kernelRows(term),
  ]);
}

/** @param {Api.Model} model */
function numbers({ spec, coefficients, sill, log_likelihood }) {
  const { variance, covariance, varies } = spec.noise;
  const rows = [
    ...kernelRows(spec.kernel),
    ...((variance ?? covariance) === undefined
      ? []
      : section(varies ? "typical noise" : "noise", covariance ? { covariance } : { variance })),
    ...(spec.likelihood ? section("observation", spec.likelihood) : []),
    ...(spec.transform ? section("transform", spec.transform) : []),
    ...(coefficients.length ? section("mean", {}) : []),
    ...coefficients.map(({ name, value, standard_error }) => [name, `${figure(value)} ± ${figure(standard_error)}`]),
    ...section("in all", { ...(sill && { sill }), "log-likelihood": log_likelihood }),
  ];
  return table([], rows);
}

/** @param {import("./subject.js").Subject} subject */
function reach({ model: { practical_range: range, length_unit: unit }, inputs, isSpatial }) {
  if (range === undefined || !isSpatial || inputs.length > 2) return undefined;
  const inKilometres = unit === "metre" && range > 2000;
  const length = figure(Number((inKilometres ? range / 1000 : range).toPrecision(2)));
  const words =
    unit === "metre"
      ? `${inKilometres ? "km" : "m"} away`
      : `away, in ${unit ? `units of a ${unit}` : `the units of ${inputs[0].name}`}`;
  return `A row tells something of places up to about ${length} ${words}.`;
}

/** @param {import("./subject.js").Subject} subject */
export function summaryCard(subject) {
  const { model, spec } = subject;
  const { approximation, reasons = [`The model was given, not chosen: ${outline(spec)}.`] } = model;
  const solving = approximation
    ? `With so many rows the answers are approximate: means to ${percent(Math.max(0.001, approximation.mean_error))} of a standard deviation, and standard deviations to ${percent(Math.max(0.001, approximation.sd_error))}.`
    : "The equations were solved exactly.";
  return card(
    "What was chosen",
    h(
      "ul",
      {},
      [...reasons.map(sentence), reach(subject)].map((text) => text && h("li", {}, text)),
    ),
    hint(solving),
    folded("Parameters", numbers(model)),
    folded("The spec as JSON", h("pre", { tabIndex: 0 }, JSON.stringify(spec, null, 2))),
  );
}
