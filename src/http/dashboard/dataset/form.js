// The form for a model. Each control is known by the JSON pointer of its field, so that errors land on it.

import { list } from "../api/client.js";
import { canBeTarget, guessRoles } from "../data/roles.js";
import { checkbox, field, fill, folded, h, hint, nameOf, row, select, tick } from "../ui/dom.js";
import { Mistake } from "../ui/mistakes.js";
import { Task } from "../ui/task.js";
import { ColumnChoice, rasterChoice } from "./choices.js";
import { kernelSection } from "./kernel.js";
import { observationSection } from "./observation.js";

/** @import { Column, Table } from "../data/table.js" */

/**
 * A name that is free, or that this dataset's models have already: a fit under another's would take its place.
 * @type {(target: string, dataset: Api.Dataset, ask: import("../ui/task.js").Ask) => Promise<string>}
 */
async function freeName(target, dataset, ask) {
  for (let attempt = 0; ; attempt++) {
    const source = attempt ? ` (${nameOf(dataset).slice(0, 60)}${attempt > 1 ? ` ${attempt}` : ""})` : "";
    const name = `${target.trim().slice(0, 100)}${source}`.replaceAll("/", " per ");
    const { items } = await ask({ path: `/v1/models?${new URLSearchParams({ name, limit: "1" })}` });
    if (!items.length || items[0].spec.dataset === dataset.id) return name;
  }
}

/** @type {(table: Table, onRoles: (inputs: Column[], target?: Column) => void) => Promise<HTMLElement>} */
export async function modelForm(table, onRoles) {
  const { dataset, columns } = table;
  const guess = guessRoles(table);
  if (!guess.target || columns.length < 2)
    return hint("A model needs a column of numbers or of two words, and another to predict it from.");
  const rasters = rasterChoice(
    (await list("datasets", { count: 500 })).filter(({ id, raster }) => raster && id !== dataset.id),
  );
  const [names, measured] = [columns, columns.filter(canBeTarget)].map((some) => some.map(({ name }) => name));
  const target = select(
    measured.map((name) => [name, name]),
    guess.target.name,
  );
  const order = h("span");
  const inputs = new ColumnChoice("Inputs", names, order);
  const covariates = new ColumnChoice("Covariates", names, "Each shifts the mean, in proportion or by category.");
  const codes = columns.filter(({ words, values }) => !words && values.every((value) => !(value % 1)));
  const categorical = new ColumnChoice(
    "Treat as categories",
    codes.map(({ name }) => name),
    "Text always is.",
  );
  const companions = new ColumnChoice(
    "More targets",
    measured,
    "They are co-kriged, so each helps where another is missing.",
  );
  const [name, crs, isAbstract] = [h("input", { type: "text" }), h("input", { type: "text" }), checkbox()];
  const [observation, kernel] = [observationSection(names), kernelSection()];

  let shown = "";
  function settleRoles() {
    if (!inputs.wasTouched) {
      const taken = [...companions.names, ...covariates.names];
      inputs.names = guess
        .inputsFor(table.find(target.value))
        .map((column) => column.name)
        .filter((own) => !taken.includes(own));
    }
    inputs.hide([target.value]);
    const pair = guess.pair.map((column) => column.name);
    if (pair.every((own) => inputs.names.includes(own))) inputs.names = [...new Set([...pair, ...inputs.names])];
    companions.hide([target.value, ...(inputs.wasTouched ? inputs.names : pair)]);
    covariates.hide([target.value, ...companions.names]);
    categorical.hide(names.filter((own) => ![...inputs.names, ...covariates.names].includes(own)));
    categorical.element.hidden = !categorical.element.querySelector("label:not([hidden])");
    fill(
      order,
      inputs.names.length > 1
        ? `In this order: ${inputs.names.join(", ")}. A map spans the first two.`
        : "What the target changes with.",
    );
    if (shown === (shown = JSON.stringify([target.value, inputs.names.slice(0, 2)]))) return;
    onRoles(
      inputs.names.map((own) => table.column(own)),
      table.find(target.value),
    );
  }

  function spec() {
    if (!inputs.names.length) throw new Mistake(inputs.element, "tick at least one input");
    const [observed, chosen, layers] = [observation.read(1 + companions.names.length), kernel.read(), rasters.read()];
    const drift = [...new Set([...covariates.names, ...Object.keys(layers)])];
    return {
      dataset: dataset.id,
      inputs: inputs.names,
      target: companions.names.length ? [target.value, ...companions.names] : target.value,
      categorical: categorical.names.length ? categorical.names : undefined,
      crs: isAbstract.checked ? "none" : crs.value.trim() || undefined,
      ...observed,
      ...chosen,
      noise: { ...observed.noise, ...chosen.noise },
      mean: { ...chosen.mean, ...(drift.length && { covariates: drift, rasters: layers }) },
    };
  }

  const controls = () => ({
    "/target": target,
    "/inputs": inputs.element,
    "/name": name,
    "/crs": crs,
    "/categorical": categorical.element,
    "/mean/covariates": covariates.element,
    "/mean/rasters": rasters.element,
    ...Object.fromEntries(companions.names.map((_, index) => [`/target/${index + 1}`, companions.element])),
    ...observation.controls,
    ...kernel.controls(),
  });
  const [task, fit] = [new Task({ controls, lasts: true }), h("button", { className: "primary" }, "Fit")];
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    if (fit.ariaDisabled) return;
    task.run(async (ask) => {
      fit.ariaDisabled = "true";
      try {
        const body = { ...spec(), name: name.value.trim() || (await freeName(target.value, dataset, ask)) };
        // With a key, a request that is sent again after a lost connection fits nothing twice.
        const model = await ask(
          { path: "/v1/models", body },
          { idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-") },
        );
        task.leaveFor(`/models/${model.id}`);
      } catch (problem) {
        fit.ariaDisabled = null;
        throw problem;
      }
    });
  }
  const system = field(
    "Coordinate system",
    crs,
    dataset.crs ? `An EPSG code, to project from ${dataset.crs}` : "An EPSG code",
  );
  settleRoles();
  return h(
    "form",
    { onsubmit, onchange: settleRoles, noValidate: true },
    row(field("Target", target, "What to predict. All else can stay as it is.")),
    inputs.element,
    folded("Covariates and categories", covariates.element, rasters.element, categorical.element),
    folded("Several targets", companions.element),
    observation.element,
    kernel.element,
    folded(
      "Name and coordinates",
      row(field("Name", name, "That of the target if empty"), system),
      row(tick("The inputs are not coordinates", isAbstract)),
    ),
    fit,
    task.element,
  );
}
