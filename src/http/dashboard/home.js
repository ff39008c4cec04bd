// The overview: a place to drop a file, and lists of models, datasets and jobs.

import { cancel, get, list } from "./api.js";
import { targetsOf } from "./data.js";
import { button, card, field, fill, h, heading, hint, link, select, table, when } from "./dom.js";
import { Task } from "./task.js";

function uploader() {
  const task = new Task({ lasts: true });
  const options = {
    crs: h("input", { type: "text", placeholder: "EPSG:4326" }),
    nodata: h("input", { type: "number", step: "any", placeholder: "-9999" }),
    decimal: select([["", "Detect"], ["point", "1.5"], ["comma", "1,5"]]),
    dates: select([["", "Detect"], ["day_first", "Day first"], ["month_first", "Month first"]]),
  };
  async function upload(file) {
    if (!file) return;
    const given = Object.entries(options).map(([name, { value }]) => [name, value]).filter(([, value]) => value);
    const dataset = await task.run(`/v1/datasets?${new URLSearchParams([["name", file.name], ...given])}`, file);
    picker.value = "";
    if (dataset) location.hash = `#/datasets/${dataset.id}`;
  }
  const picker = h("input", { type: "file", onchange: () => upload(picker.files[0]) });
  const hover = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isOver);
    if (event.type === "drop") upload(event.dataTransfer.files[0]);
  };
  const fields = [field("Coordinate system", options.crs), field("Missing value", options.nodata), field("Decimals", options.decimal), field("Dates", options.dates), field("File", picker)];
  const zone = h(
    "section.card.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h("h2", {}, "Drop a file here"),
    hint("A table, a workbook or a GIS file, with a row for each measurement. The settings are optional."),
    h("div.row", {}, fields),
    task.element,
  );
  return zone;
}

function modelRows(models) {
  return [...Map.groupBy(models, (model) => model.name ?? model.id).values()].map((versions) => {
    const [model] = versions;
    const name = [link("models", model), versions.length > 1 && h("span.hint", {}, ` (newest of ${versions.length})`)];
    return [name, `${targetsOf(model.spec).join(", ")} from ${model.spec.inputs.join(", ")}`, model.rows_used, model.solver, model.warnings.length || "none", when(model.created_at)];
  });
}

function jobs(first) {
  const element = h("div");
  const row = (job) => {
    const isOpen = ["queued", "running"].includes(job.status);
    const state = isOpen ? h("div.task", {}, h("progress", { value: job.progress, ariaLabel: "Progress" }), button("Cancel", () => cancel(job), ".quiet")) : (job.error?.detail ?? "");
    return [job.operation, job.status, state, when(job.created_at)];
  };
  function update({ items }) {
    // Redrawing would take the focus from a keyboard user who is about to cancel.
    if (!element.contains(document.activeElement) || items.every(({ status }) => !["queued", "running"].includes(status))) {
      fill(element, items.length ? table(["Work", "Status", "", "Started"], items.map(row)) : hint("Work that takes over a second shows here."));
    }
    setTimeout(() => element.isConnected && get("/v1/jobs?limit=8").then(update, () => {}), 2000);
  }
  update(first);
  return element;
}

export async function home() {
  const [models, datasets, firstJobs] = await Promise.all([list("models"), list("datasets"), get("/v1/jobs?limit=8")]);
  const datasetRows = datasets.map((dataset) => [link("datasets", dataset), dataset.row_count, dataset.crs ?? "", new Date(dataset.created_at).toLocaleDateString()]);
  return [
    heading("Overview", "From measurements to maps, with honest uncertainty."),
    uploader(),
    card("Models", models.length ? table(["Name", "Predicts", "Rows", "Solver", "Warnings", "Fitted"], modelRows(models)) : hint("None yet. Upload a file, and fit one.")),
    h("div.columns", {}, card("Datasets", datasets.length ? table(["Name", "Rows", "Coordinates", "Stored"], datasetRows) : hint("None yet.")), card("Jobs", jobs(firstJobs))),
  ];
}
