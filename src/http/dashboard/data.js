// A dataset in the browser: its description, and a sample of its rows.

import { compute, get } from "./api.js";
import { DAY_MS } from "./chart.js";

const SAMPLE_ROWS = 25000;
const asNumber = (value) => (typeof value === "string" ? Date.parse(value) / DAY_MS : value);

export async function loadDataset(id) {
  const [dataset, response] = await Promise.all([get(`/v1/datasets/${id}`), compute(`/v1/datasets/${id}/data?sample=${SAMPLE_ROWS}`, undefined, () => {})]);
  const { columns: values } = await response.json();
  const numeric = dataset.columns.filter(({ type, min }) => type !== "text" && min !== null).map(({ name, type, min, max }) => ({
    label: name,
    isTime: type === "time",
    limits: [min, max].map(asNumber),
    values: values[name].map(asNumber),
  }));
  const folded = (name) => name.trim().toLowerCase();
  const column = (name) => numeric.find(({ label }) => label === name) ?? numeric.find(({ label }) => folded(label) === folded(name));
  // The sample is every so many rows, from the first.
  return { ...dataset, numeric, column, stride: Math.ceil(dataset.row_count / SAMPLE_ROWS) };
}
