// A validation in plain words.

import { h, hint } from "../ui/dom.js";
import { rowList } from "../ui/messages.js";
import { figure, percent } from "../ui/numbers.js";

/** @type {Record<string, string>} */
export const BASELINES = {
  mean: "The overall average",
  nearest: "The nearest row",
  idw: "Inverse distance",
  last_value: "The last value",
  last_season: "The last season",
};
/** @type {Record<string, string>} */
const HELD_OUT = {
  loo: "each row was predicted from all the others",
  kfold: "each tenth of the rows was predicted from the rest",
  blocks: "whole blocks were predicted from the rest",
  groups: "whole groups were predicted from the rest",
  rolling: "the last stretches were forecast from what came before",
};

/** @type {(tone: string, ...text: string[]) => HTMLElement} */
const verdict = (tone, ...text) => h("p", { className: `verdict ${tone}` }, text);

/** @param {Api.Validation} validation */
function accuracy({ scores: { rmse }, baselines }) {
  const [rival, best] = Object.entries(baselines).reduce((least, entry) =>
    entry[1].rmse < least[1].rmse ? entry : least,
  );
  const error = `A prediction is typically off by ${figure(Number(rmse.toPrecision(2)))}`;
  const [gain, beside] = [1 - rmse / baselines.mean.rmse, rmse / best.rmse - 1];
  if (!(gain > 0.03))
    return verdict(
      "poor",
      `${error}, which is no better than guessing the average. The inputs tell little of the target.`,
    );
  const text = `${error}, which is ${Math.floor(100 * gain)}% less than by guessing the average.`;
  return beside > 0.05
    ? verdict(
        "fair",
        text,
        ` But ${BASELINES[rival].toLowerCase()} does ${Math.round(100 * (1 - 1 / (1 + beside)))}% better still.`,
      )
    : verdict("good", text);
}

/** @type {(validation: Api.Validation, areDiscrete: boolean) => HTMLElement} */
function honesty({ scores: { coverage_95: coverage }, mean }, areDiscrete) {
  const count = mean.filter((value) => value !== null).length;
  // Two standard errors of a share, and a little for what is too small to matter.
  const chance = 2 * Math.sqrt((0.95 * 0.05) / count) + 0.015;
  const text = `The 95% intervals held ${percent(coverage)} of ${figure(count)} rows`;
  if (coverage < 0.95 - chance)
    return verdict(
      coverage < 0.85 ? "poor" : "fair",
      `${text}, so the model is too sure of itself. Allow for more error than it states.`,
    );
  if (count < 30) return verdict("fair", `${text}, which are too few to tell whether they are right.`);
  // An interval of whole numbers cannot hold exactly 95%.
  if (coverage > 0.95 + chance && !areDiscrete) return verdict("fair", `${text}, so they are wider than they need be.`);
  return verdict("good", `${text}, so the stated uncertainty can be believed.`);
}

/** @type {(subject: import("./subject.js").Subject, validation: Api.Validation) => import("../ui/dom.js").Children} */
export function trust({ holdsCounts, touchesFloor, isSpatial }, validation) {
  const { method, refitted, outliers } = validation;
  const isNear = isSpatial && ["loo", "kfold"].includes(method);
  return [
    accuracy(validation),
    honesty(validation, holdsCounts || touchesFloor),
    outliers.length > 0 &&
      verdict("fair", `These rows are further off than chance explains, and worth a look: ${rowList(outliers)}.`),
    hint(
      `To find this out, ${HELD_OUT[method]}${refitted ? ", by a model that was fitted anew without them" : ""}.`,
      isNear && " Far from any row the errors are larger, as the standard deviation shows.",
    ),
  ];
}
