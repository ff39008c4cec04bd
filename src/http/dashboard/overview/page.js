// The overview: a place to drop a file, and lists of models, datasets and jobs that keep themselves fresh.

import { cancel, list, pause } from "../api/client.js";
import { targetsOf } from "../model/subject.js";
import { lifetime } from "../ui/address.js";
import { box, button, card, fault, fill, h, heading, hint, link, table, when } from "../ui/dom.js";
import { explain, inWords, sentence } from "../ui/messages.js";
import { uploader } from "./upload.js";

/** @import { Children } from "../ui/dom.js" */

const [PAGE, JOBS, REFRESH_MS] = [100, 8, 2000];

/** @param {Api.Model[]} models A name's versions share a row, as long as they come from one dataset. */
function modelTable(models) {
  /** @type {Map<string, string>} */
  const lineages = new Map();
  for (const { id, name, parent = "", spec } of models.toReversed()) {
    lineages.set(
      id,
      name === null ? id : `${name}/${parent ? (lineages.get(parent)?.split("/").at(-1) ?? "") : spec.dataset}`,
    );
  }
  const rows = [...Map.groupBy(models, ({ id }) => lineages.get(id)).values()].map(([model, ...older]) => {
    const { inputs } = model.spec;
    return [
      [link("models", model), older.length > 0 && h("span", { className: "hint" }, ` (newest of ${older.length + 1})`)],
      `${targetsOf(model.spec).join(", ")} from ${inputs.length > 4 ? `${inputs.length} inputs` : inputs.join(", ")}`,
      model.rows_used,
      model.warnings.length || "none",
      when(model.created_at),
    ];
  });
  return table(["Name", "Predicts", "Rows", "Warnings", "Fitted"], rows);
}

/** @param {Api.Dataset[]} datasets */
function datasetTable(datasets) {
  const rows = datasets.map((dataset) => {
    const kind = dataset.raster ? "cells" : dataset.features?.polygons ? "shapes" : "rows";
    return [link("datasets", dataset), [dataset.row_count, ` ${kind}`], when(dataset.created_at)];
  });
  return table(["Name", "Holds", "Stored"], rows);
}

/** @param {Api.Job[]} jobs */
function jobTable(jobs) {
  const rows = jobs.map((job) => {
    const stop = Object.assign(
      button("Cancel", () => cancel(job).catch(() => {}), "quiet"),
      { id: job.id },
    );
    const isOpen = ["queued", "running"].includes(job.status);
    const progress = box("task", h("progress", { value: job.progress, ariaLabel: "Progress" }), stop);
    return [
      inWords(job.operation),
      job.status,
      isOpen ? progress : job.status === "failed" && sentence(job.error?.detail ?? "failed"),
      when(job.created_at),
    ];
  });
  return table(["Work", "Status", "", "Asked"], rows);
}

/**
 * @template {keyof Api.Lists} K
 * @param {K} collection
 * @param {(items: Api.Lists[K][]) => Children} draw
 * @param {string} whenEmpty
 */
function liveList(collection, draw, whenEmpty, count = PAGE) {
  const element = box("");
  let drawn = "";
  async function refresh() {
    const items = await list(collection, { count });
    if (drawn === (drawn = JSON.stringify([items, count]))) return;
    const showOlder = () => {
      count *= 2;
      refresh().catch(() => {});
    };
    const older = items.length >= count && button("Show older ones", showOlder, "quiet");
    // Whoever is at a link or a button by keyboard stays there.
    const focused = element.contains(document.activeElement) && document.activeElement?.outerHTML;
    fill(element, items.length ? [draw(items), older] : hint(whenEmpty));
    /** @type {NodeListOf<HTMLElement>} */
    const stops = element.querySelectorAll("a, button");
    [...stops].find(({ outerHTML }) => outerHTML === focused)?.focus();
  }
  return { element, refresh };
}

export async function overviewPage() {
  const [models, datasets, jobs] = [
    liveList("models", modelTable, "None yet. Bring in a file, and fit one."),
    liveList("datasets", datasetTable, "None yet."),
    liveList("jobs", jobTable, "Fits and other long work show here.", JOBS),
  ];
  const [page, trouble] = [lifetime(), box("")];
  const refresh = () => Promise.all([models, datasets, jobs].map((each) => each.refresh()));
  async function keepFresh() {
    fill(trouble);
    try {
      for (await pause(REFRESH_MS); !page.aborted; await pause(REFRESH_MS)) if (!document.hidden) await refresh();
    } catch (problem) {
      fill(trouble, fault(`The lists are out of date. ${explain(problem)}`), button("Try again", keepFresh, "quiet"));
    }
  }
  await refresh();
  keepFresh();
  return [
    heading("Overview", "From measurements to maps, with honest uncertainty."),
    uploader(),
    trouble,
    card("Models", models.element),
    box("columns", card("Datasets", datasets.element), card("Jobs", jobs.element)),
  ];
}
