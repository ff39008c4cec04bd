// The rows' variogram, with the model's beside it.

import { Plot } from "../chart/plot.js";
import { box, card, fill, hint } from "../ui/dom.js";
import { span } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { targetsOf } from "./subject.js";

/** @param {import("./subject.js").Subject} subject */
export function variogramCard(subject) {
  const { spec, target, model } = subject;
  const { crs, where, transform, mean, kernel, noise, likelihood, censoring } = spec;
  const inputs = subject.inputs.filter((column) => !subject.isCategory(column)).map(({ name }) => name);
  // The kernel is drawn only where it describes the values themselves, and not a field behind them.
  const isPlain =
    (likelihood?.type ?? "gaussian") === "gaussian" &&
    !censoring &&
    !noise.varies &&
    targetsOf(spec).length === 1 &&
    inputs.length === spec.inputs.length;

  const trend = { ...mean, type: mean.degree ? "polynomial" : "constant", value: undefined };
  const own =
    isPlain && !subject.touchesFloor
      ? { transform, mean, noise, kernel: model.sill === undefined ? undefined : kernel }
      : { mean: trend };
  const categorical = spec.categorical?.filter((name) => mean.covariates?.includes(name));
  const body = { inputs, target, crs, where, categorical, bins: inputs.length > 1 ? 20 : 60, ...own };
  const [picture, task] = [box(""), new Task()];

  /** @param {import("../ui/task.js").Ask} ask */
  async function draw(ask) {
    /** @type {{ lag: number[], semivariance: number[], fitted?: number[] }} */
    const { lag, semivariance, fitted } = await ask({ path: `/v1/datasets/${spec.dataset}/variogram`, body });
    /** @type {(name: string, values: number[]) => import("../chart/plot.js").Axis} */
    const axis = (name, values) => ({ name, range: [0, 1.06 * span([0, ...values])[1]] });
    const distance = model.length_unit ? `Distance (${model.length_unit})` : "Distance";
    const plot = new Plot("Variogram", axis(distance, lag), axis("Semivariance", [...semivariance, ...(fitted ?? [])]));
    const note = fitted
      ? "Dots are the rows, and the line is the model. It matters most at short distances."
      : "Of the rows alone. This kind of model has no one curve to set beside them.";
    fill(picture, plot.show({ xs: lag, line: fitted, dots: [lag, semivariance] }).stage, hint(note));
  }
  // Among inputs of unlike units, a distance means nothing.
  if (!subject.isSpatial && inputs.length !== 1) return undefined;
  return { element: card("Variogram", picture, task.element), start: () => task.run(draw) };
}
