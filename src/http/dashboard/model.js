// One model: its prediction, its parameters, and its diagnostics.

import { get } from "./api.js";
import { curve } from "./curve.js";
import { loadDataset } from "./data.js";
import { pointMap } from "./dataset.js";
import { diagnostics } from "./diagnostics.js";
import { card, figure, fill, h, heading, hint, link, nameOf, table, warnings, when } from "./dom.js";
import { map } from "./map.js";
import { Task, deleter, downloads } from "./task.js";

/** Between the rows the covariates are unknown, so such a model is shown at the rows alone. */
function atTheRows(model, dataset) {
  const [picture, task] = [h("div"), new Task()];
  const request = { path: `/v1/models/${model.id}/predict`, body: { at: { dataset: dataset.id }, outputs: ["mean"] } };
  const [x, y = dataset.column(model.spec.target)] = model.spec.inputs.map(dataset.column);
  task.run(request.path, request.body).then((reply) => reply && fill(picture, pointMap("Mean at each row", x, y, reply.mean.filter((_, row) => row % dataset.stride === 0))));
  return card("Mean at each row", hint("A map would need the covariates in every cell."), picture, task.element, downloads(nameOf(model), ["csv", "json", "arrow"], () => request));
}

function kernelRows({ type, terms, inputs, parameters, ...own }) {
  const words = (name) => name.replace("_deg", " (°)").replace("_", " ").replace("matern", "Matérn");
  if (terms) return terms.flatMap((term, index) => [...(index && type === "product" ? [["times", ""]] : []), ...kernelRows(term)]);
  const rows = Object.entries({ ...own, ...parameters }).map(([name, value]) => [words(name), Array.isArray(value) ? value.map(figure).join(" × ") : value]);
  return [[h("strong", {}, words(type)), inputs?.join(", ") ?? ""], ...rows];
}

function summary(model) {
  const { spec, approximation } = model;
  const rows = [
    ...kernelRows(spec.kernel),
    [h("strong", {}, "noise variance"), spec.noise.variance],
    ...model.coefficients.map(({ name, value, standard_error }) => [name, `${figure(value)} ± ${figure(standard_error)}`]),
    ["transform", spec.transform?.type.replace("_", " ")],
    ["sill", model.sill],
    ["practical range", model.practical_range],
    ["log-likelihood", model.log_likelihood],
  ];
  const solver = approximation ? `Approximated from near neighbours, to about ${(100 * approximation.mean_error).toFixed(1)}% of a standard deviation.` : `Solved exactly, by the ${model.solver} solver.`;
  const text = h("details", {}, h("summary", {}, "The spec as JSON"), h("pre", { tabIndex: 0 }, JSON.stringify(spec, null, 2)));
  return card("Model", table(null, rows.filter(([, value]) => value !== undefined)), hint(solver), text);
}

export async function modelView(reference, state) {
  const model = await get(`/v1/models/${reference}`);
  const dataset = await loadDataset(model.spec.dataset);
  const { inputs, target, mean } = model.spec;
  const picture = mean.covariates ? atTheRows : inputs.length === 1 ? curve : map;
  const subtitle = [`${target} from ${inputs.join(", ")}, fitted to ${figure(model.rows_used)} rows of `, link("datasets", dataset), ` on ${when(model.created_at)}`];
  return [
    heading(nameOf(model), subtitle, deleter(`/v1/models/${model.id}`, "model")),
    warnings(model),
    h("div.split", {}, picture(model, dataset, state), summary(model)),
    diagnostics(model, dataset, state),
  ];
}
