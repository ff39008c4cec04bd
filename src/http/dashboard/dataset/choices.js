// Choosing any number of columns, and rasters.

import { uploadOf } from "../api/client.js";
import { box, checkbox, filePicker, h, hint, nameOf, tick } from "../ui/dom.js";
import { Mistake } from "../ui/mistakes.js";
import { Task } from "../ui/task.js";

/** @type {(title: string, ...children: import("../ui/dom.js").Children[]) => HTMLFieldSetElement} */
const group = (title, ...children) => h("fieldset", { tabIndex: -1 }, h("legend", {}, title), children);

/** A box for each column. They count in the order in which they were ticked. */
export class ColumnChoice {
  /** @type {string[]} */
  #chosen = [];
  #boxes;
  wasTouched = false;

  /**
   * @param {string} title
   * @param {string[]} names
   * @param {import("../ui/dom.js").Children} [note]
   */
  constructor(title, names, note) {
    this.#boxes = new Map(names.map((name) => [name, checkbox()]));
    for (const [name, control] of this.#boxes) {
      control.onchange = () => {
        this.#chosen = [...this.#chosen.filter((other) => other !== name), ...(control.checked ? [name] : [])];
        this.wasTouched = true;
      };
    }
    this.element = group(
      title,
      box(
        "ticks",
        [...this.#boxes].map(([name, control]) => tick(name, control)),
      ),
      note && hint(note),
    );
  }

  get names() {
    return this.#chosen;
  }

  set names(names) {
    this.#chosen = names;
    this.#boxes.forEach((control, name) => (control.checked = names.includes(name)));
  }

  /** @param {string[]} names These have another role. */
  hide(names) {
    this.names = this.#chosen.filter((name) => !names.includes(name));
    this.#boxes.forEach((control, name) => control.parentElement?.toggleAttribute("hidden", names.includes(name)));
  }
}

/** @param {Api.Dataset[]} stored */
export function rasterChoice(stored) {
  /** @type {{ control: HTMLInputElement, covariate: string, id: string }[]} */
  const bands = [];
  const [ticks, task] = [box("ticks"), new Task({ isQuiet: true })];
  /** @type {(raster: Api.Dataset, isChosen: boolean) => void} */
  function offer(raster, isChosen) {
    const isAlone = raster.columns.length === 1;
    for (const { name } of raster.columns) {
      // The service picks among several bands by the covariate's name.
      const covariate = isAlone && name === "band_1" ? nameOf(raster).replace(/\.\w+$/, "") : name;
      const control = checkbox(isChosen && isAlone);
      bands.push({ control, covariate, id: raster.id });
      ticks.append(tick(isAlone ? nameOf(raster) : `${nameOf(raster)}: ${name}`, control));
    }
  }
  stored.forEach((raster) => offer(raster, false));
  const picker = filePicker((file) =>
    task.run(async (ask) => {
      const dataset = await ask(uploadOf(file));
      if (dataset.raster) return offer(dataset, true);
      await ask({ path: `/v1/datasets/${dataset.id}` }, { method: "DELETE" });
      throw new Mistake(picker, "this file is no raster; choose a GeoTIFF or an ASCII grid");
    }),
  );
  const note = hint("A raster gives its covariate in every cell of the map.");
  return {
    element: group(
      "Covariates from rasters",
      ticks,
      box("row", h("label", { className: "file" }, "Add a raster", picker)),
      note,
      task.element,
    ),
    /** Each covariate's raster. */
    read: () =>
      Object.fromEntries(bands.filter(({ control }) => control.checked).map(({ covariate, id }) => [covariate, id])),
  };
}
