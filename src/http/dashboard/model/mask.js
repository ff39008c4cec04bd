// A map's mask. It is stored as a dataset, so that a link and a curl command need only its id.

import { list, uploadOf } from "../api/client.js";
import { remembered, saved } from "../ui/address.js";
import { field, filePicker, h, nameOf, select } from "../ui/dom.js";
import { Mistake } from "../ui/mistakes.js";
import { Task } from "../ui/task.js";

/** @param {() => void} onChange */
export function maskControls(onChange) {
  const linked = saved("mask");
  const choice = remembered("mask", select([["", "None"], ...(linked ? [[linked, "From the link"]] : [])]), onChange);
  /** @param {Api.Dataset} dataset */
  function offer(dataset) {
    const known = [...choice.options].find(({ value }) => value === dataset.id);
    (known ?? choice.appendChild(h("option", { value: dataset.id }))).text = nameOf(dataset);
  }
  list("datasets", { count: 500 }).then(
    (all) => all.filter(({ features }) => features?.polygons).forEach(offer),
    () => {},
  );

  const task = new Task({ isQuiet: true });
  const picker = filePicker((file) =>
    task.run(async (ask) => {
      /** @type {Api.Dataset} */
      const dataset = await ask(uploadOf(file));
      if (!dataset.features?.polygons) {
        await ask({ path: `/v1/datasets/${dataset.id}` }, { method: "DELETE" });
        throw new Mistake(picker, "this file holds no polygons");
      }
      offer(dataset);
      choice.value = dataset.id;
      choice.dispatchEvent(new Event("change"));
    }),
  );
  return { choice, task, fields: [field("Mask", choice), h("label", { className: "file" }, "Add polygons", picker)] };
}
