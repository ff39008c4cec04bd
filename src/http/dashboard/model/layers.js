// What a model's map can show, and the controls that choose it.

import { remembered } from "../ui/address.js";
import { field, numberInput, select } from "../ui/dom.js";
import { requiredNumber, wholeNumber } from "../ui/mistakes.js";
import { quantile, sorted, span } from "../ui/numbers.js";

/**
 * @typedef {object} Layer
 * @property {string} key It tells layers apart, also in the names of files.
 * @property {string} title
 * @property {import("../map/colours.js").Quantity} quantity
 * @property {(at: object, more?: object) => Api.Request} request
 * @property {(reply: Api.Estimates) => Api.Values} values
 * @property {boolean} [isDrawn] A draw on other places is another draw, so it has one grid at any zoom.
 */

/** @param {import("./subject.js").Subject} subject A round value in the middle of the data. */
export function middleOf({ signal, isChance }) {
  const [low, high] = span(signal.range);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 20));
  return isChance ? 0.5 : Number((Math.round(quantile(sorted(signal.values), 0.5) / unit) * unit).toPrecision(12));
}

/**
 * @param {import("./subject.js").Subject} subject
 * @param {() => void} onChange
 */
export function layerControls(subject, onChange) {
  const { name } = subject.signal;
  const names = [
    ["mean", "Mean"],
    ["sd", "Standard deviation"],
    ["exceedance", "Chance of exceeding"],
    ["draws", "One simulation"],
  ];
  const choice = remembered("layer", select(names), onChange);
  const threshold = remembered("threshold", numberInput(String(middleOf(subject))), onChange);
  const seed = remembered("seed", numberInput("1"), onChange);
  const fields = { threshold: field("Threshold", threshold), seed: field("Seed", seed) };
  /** @type {(operation: string, wanted: object) => Layer["request"]} */
  const asking = (operation, wanted) => (at, more) => subject.request(operation, { at, ...wanted, ...more });

  /** @returns {Layer} */
  function read() {
    [fields.threshold.hidden, fields.seed.hidden] = [choice.value !== "exceedance", choice.value !== "draws"];
    const quantity = subject.isChance ? "chance" : "value";
    if (choice.value === "sd") {
      return {
        key: "sd",
        title: `Standard deviation of ${name}`,
        quantity: "spread",
        request: asking("predict", { outputs: ["sd"] }),
        values: ({ sd }) => sd,
      };
    }
    if (choice.value === "exceedance") {
      const level = requiredNumber(threshold);
      const request = asking("predict", { outputs: [], thresholds: [level] });
      return {
        key: `above ${level}`,
        title: `Chance that ${name} exceeds ${level}`,
        quantity: "chance",
        request,
        values: ({ exceedance }) => exceedance[0],
      };
    }
    if (choice.value === "draws") {
      const number = wholeNumber(seed, 0, 1e9);
      const request = asking("simulate", { seed: number });
      return {
        key: `simulation ${number}`,
        title: `Simulation ${number} of ${name}`,
        quantity,
        request,
        values: ({ draws }) => draws[0],
        isDrawn: true,
      };
    }
    return {
      key: "mean",
      title: `Mean ${name}`,
      quantity,
      request: asking("predict", { outputs: ["mean"] }),
      values: ({ mean }) => mean,
    };
  }
  return { choice, threshold, fields: [field("Show", choice), fields.threshold, fields.seed], read };
}
