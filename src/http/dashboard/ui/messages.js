// The API's messages in the page's own words.

import { KEY_FAULTS, Problem } from "../api/client.js";
import { h } from "./dom.js";

/** @type {Record<string, string>} */
const TERMS = {
  crs: "coordinate system",
  mask_crs: "the mask's coordinate system",
  inputs: "the inputs",
  target: "the target",
  categorical: "the categories",
  likelihood: "kind of observation",
  floor: "floor",
  transform: "transform",
  noise: "noise",
  "noise.variance": "the noise variance",
  variance: "variance",
  length_scale: "length",
  azimuth_deg: "bearing",
  nu: "smoothness",
  dof: "degrees of freedom",
  sd_column: "the error of each row",
  trials_column: "the trials",
  exposure_column: "the exposure",
  covariates: "covariates",
  sheet: "a sheet",
  layer: "a layer",
  student_t: "measurements with outliers",
  gaussian: "measurements",
  binomial: "yes or no",
  poisson: "counts",
  negative_binomial: "clumped counts",
  box_cox: "Box-Cox",
  log: "the logarithm",
  matern: "Matérn",
  min: "lower bound",
  max: "upper bound",
};
/** @type {[RegExp, string][]} Advice that is put as JSON or as a query, and what to do here instead. */
const REMEDIES = [
  [/(give )?`"crs": "none"`/g, "tick “The inputs are not coordinates”"],
  [/`"crs": "(EPSG:\d+)"`/g, "the coordinate system $1"],
  [/give `"refit": true`/g, "tick “Fit again without them”"],
  [/give `"refit": false`/g, "clear “Fit again without them”"],
  [/`nodata=none` keeps them/g, "to keep them, upload the file again with “none” for missing values"],
  [/upload it with `decimal=point`.*/g, "upload the file again, and say which is meant"],
  [/upload it with `dates=day_first`.*/g, "upload the file again, and say which is meant"],
  [/give `initial` values or fix/g, "fix"],
  [/; ask for more `draws`/g, ""],
];
/** @type {Record<string, string>} */
const BY_CODE = {
  missing_key: "This server needs a key.",
  not_found: "The server has no such item. It may have been deleted.",
  dataset_in_use: "A model uses this dataset. Delete that first.",
  queue_full: "The server has too much work. Try again shortly.",
  cancelled: "Cancelled.",
};

/** A column may be named like one of the API's terms, and must keep its name. */
export const columnNames = new Set();

/** @param {string} name Of a field. */
export const inWords = (name) => (Object.hasOwn(TERMS, name) ? TERMS[name] : name.replaceAll("_", " "));

/** @param {string} pointer `/kernel/terms/1/length_scale/0` is "the length 1 of term 2". */
function fieldInWords(pointer) {
  const [, term, rest] = pointer.match(/^(?:\/kernel(?:.*\/terms\/(\d+))?)?\/(.*)$/) ?? [];
  const words = rest.split("/").map((step) => (/^\d+$/.test(step) ? Number(step) + 1 : inWords(step)));
  return `the ${words.join(" ").replace(/^the /, "")}${term ? ` of term ${Number(term) + 1}` : ""}`;
}

/** @param {string} detail */
export function sentence(detail) {
  const advised = REMEDIES.reduce((text, [advice, remedy]) => text.replace(advice, remedy), detail);
  const plain = advised.replace(/`([^`]*)`/g, (_, name) => {
    if (columnNames.has(name)) return `“${name}”`;
    return /^\/[a-z][\w/]*$/.test(name) ? fieldInWords(name) : Object.hasOwn(TERMS, name) ? TERMS[name] : `“${name}”`;
  });
  return `${plain[0].toUpperCase()}${plain.slice(1).replace(/\b(a|an|its|the|no) (?:the|a) /g, "$1 ")}`.replace(
    /\.?$/,
    ".",
  );
}

/** @param {unknown} problem */
export function explain(problem) {
  if (problem instanceof Problem) {
    return BY_CODE[problem.code ?? ""] ?? KEY_FAULTS[problem.code ?? ""] ?? sentence(problem.message);
  }
  if (problem instanceof DOMException && problem.name === "AbortError") return BY_CODE.cancelled;
  reportError(problem);
  return "The page has failed. Reloading it may help.";
}

/** @param {number[]} rows */
export const rowList = (rows) => `${rows.slice(0, 12).join(", ")}${rows.length > 12 ? " and more" : ""}`;

/** @param {Api.Warning[]} [all] */
export const warnings = (all = []) =>
  all.map(({ detail, rows }) => h("p", { className: "warning" }, sentence(detail), rows && ` Rows: ${rowList(rows)}.`));
