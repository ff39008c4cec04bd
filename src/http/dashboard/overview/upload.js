// Bringing in a file, and settling what it leaves open.

import { uploadOf } from "../api/client.js";
import { box, button, field, filePicker, fill, folded, h, hint, row, select } from "../ui/dom.js";
import { Task } from "../ui/task.js";

/** @import { Ask } from "../ui/task.js" */

/** @type {(cell: string, mark: string) => string} */
const readWith = (cell, mark) =>
  String(Number(cell.replace(new RegExp(`[^-+\\de${mark}]`, "gi"), "").replace(mark, ".")));

/** @type {(cell: string, dayFirst: boolean) => string} */
function dateOf(cell, dayFirst) {
  const [first, second, year] = cell.split(/\D+/).map(Number);
  const [day, month] = dayFirst ? [first, second] : [second, first];
  return new Date(Date.UTC(year, month - 1, day)).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
}

/** @param {Api.Dataset} dataset Gives the first cell that reads in two ways, with the setting for each. */
function doubtIn({ warnings }) {
  const pattern = /^`(.*)` stays text: row (\d+) holds `(.*)`, which is ambiguous.*`(decimal|dates)=/s;
  const [, column, line, cell, setting] = warnings.map(({ detail }) => detail.match(pattern)).find(Boolean) ?? [];
  if (!setting) return undefined;
  const readings =
    setting === "decimal"
      ? [
          ["point", readWith(cell, ".")],
          ["comma", readWith(cell, ",")],
        ]
      : [
          ["day_first", dateOf(cell, true)],
          ["month_first", dateOf(cell, false)],
        ];
  return { question: `Row ${line} of “${column}” holds ${cell}. Which does it mean?`, setting, readings };
}

export function uploader() {
  const text = () => h("input", { type: "text" });
  /** @type {Record<string, HTMLInputElement | HTMLSelectElement>} */
  const settings = {
    crs: text(),
    nodata: text(),
    decimal: select([
      ["", "Find out"],
      ["point", "Point"],
      ["comma", "Comma"],
    ]),
    dates: select([
      ["", "Find out"],
      ["day_first", "Day first"],
      ["month_first", "Month first"],
    ]),
    sheet: text(),
    layer: text(),
  };
  const controls = Object.fromEntries(Object.entries(settings).map(([name, control]) => [`/${name}`, control]));
  const [task, question] = [new Task({ lasts: true, isQuiet: true, controls: () => controls }), box("")];

  /** @type {(file: File, answers: Record<string, string>, replaced?: Api.Dataset) => Promise<void>} */
  async function upload(file, answers, replaced) {
    fill(question);
    const isStored = await task.run(async (ask) => {
      const given = Object.entries(settings).flatMap(([name, { value }]) =>
        value.trim() ? [[name, value.trim()]] : [],
      );
      /** @type {Api.Dataset} */
      const dataset = await ask(uploadOf(file, { ...Object.fromEntries(given), ...answers }));
      if (replaced) await ask({ path: `/v1/datasets/${replaced.id}` }, { method: "DELETE" });
      const [doubt, open] = [doubtIn(dataset), () => task.leaveFor(`/datasets/${dataset.id}`)];
      if (!doubt) return open();
      const choices = doubt.readings.map(([value, reading]) =>
        button(reading, () => upload(file, { ...answers, [doubt.setting]: value }, dataset)),
      );
      const choice = h(
        "fieldset",
        {},
        h("legend", {}, doubt.question),
        row(choices, button("Keep it as text", open, "quiet")),
      );
      fill(question, choice);
      choices[0].focus();
    });
    if (!isStored && !task.isBusy) {
      fill(
        question,
        button(`Upload ${file.name} again, with these settings`, () => upload(file, answers, replaced)),
      );
    }
  }

  /** @type {(isOver: boolean) => (event: DragEvent) => void} */
  const hover = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isOver);
    const [file] = event.dataTransfer?.files ?? [];
    if (event.type === "drop" && file) upload(file, {});
  };
  const fields = [
    field("Coordinate system", settings.crs, "An EPSG code, if the file has none"),
    field("Missing values", settings.nodata, "Codes, set apart by commas"),
    field("Decimal mark", settings.decimal),
    field("Dates", settings.dates),
    field("Sheet", settings.sheet, "Of a workbook"),
    field("Layer", settings.layer, "Of a GeoPackage or a zip"),
  ];
  const zone = h(
    "section",
    { className: "card drop", ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h("h2", {}, "Drop a file here"),
    hint("A table, a workbook, a GIS file or a raster, as you saved it."),
    row(
      h(
        "label",
        { className: "file primary" },
        "Choose a file",
        filePicker((file) => upload(file, {})),
      ),
    ),
    folded("Settings that are seldom needed", row(fields)),
    task.element,
    question,
  );
  return zone;
}
