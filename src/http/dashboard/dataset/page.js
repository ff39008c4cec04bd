// One dataset: its points, its columns, and the form that fits a model to it.

import { call } from "../api/client.js";
import { Table } from "../data/table.js";
import { deleter, downloads } from "../ui/actions.js";
import { box, card, fill, heading, hint, nameOf, table } from "../ui/dom.js";
import { warnings } from "../ui/messages.js";
import { figure } from "../ui/numbers.js";
import { modelForm } from "./form.js";
import { preview } from "./preview.js";

const TYPES = { number: "numbers", time: "times", text: "text" };

/** @param {Api.Dataset} dataset */
async function workbench(dataset) {
  if (dataset.features?.polygons && !dataset.features.coordinates) {
    return hint("These polygons can mask a map. Open a model, and choose them under “Mask”.");
  }
  const rows = await Table.load(dataset);
  const picture = box("");
  const form = await modelForm(rows, (inputs, target) => fill(picture, preview(rows, inputs, target)));
  const title = rows.stride > 1 ? `One row in ${figure(rows.stride)}` : "The rows";
  return [
    dataset.raster && hint("This raster can also serve as a covariate, in the form of any other dataset."),
    box("split form-first", card(title, picture), card("Fit a model", form)),
  ];
}

/** @param {string} id */
export async function datasetPage(id) {
  /** @type {Api.Dataset} */
  const dataset = await call(`/v1/datasets/${id}`);
  const path = `/v1/datasets/${dataset.id}`;
  /** @param {Api.Cell | null} end */
  const shown = (end) =>
    typeof end === "number" ? String(Number(end.toPrecision(8))) : end?.replace("T00:00:00Z", "");
  const columns = dataset.columns.map(({ name, type, missing, censored, min, max }) => [
    name,
    TYPES[type],
    missing,
    censored || "",
    shown(min),
    shown(max),
  ]);
  const content = await workbench(dataset);
  const size = dataset.raster
    ? `Raster of ${dataset.raster.shape.join(" × ")} cells`
    : `${figure(dataset.row_count)} rows`;
  return [
    heading(nameOf(dataset), `${size}${dataset.crs ? `, in ${dataset.crs}` : ""}`, deleter(path, "dataset")),
    warnings(dataset.warnings),
    content,
    card(
      "Columns",
      table(["Name", "Holds", "Missing", "Limits", "Least", "Greatest"], columns),
      downloads(["csv", "json", "arrow"], () => ({
        path: `${path}/data`,
        name: nameOf(dataset).replace(/\.\w+$/, ""),
      })),
    ),
  ];
}
