// Downloading and deleting, which every page offers.

import { box, button, h } from "./dom.js";
import { Task } from "./task.js";

/** @typedef {Api.Request & { name: string }} Download */

/** @type {Record<string, [text: string, format: string, ending: string]>} */
const FILES = {
  geotiff: ["GeoTIFF", "geotiff", ".tif"],
  csv: ["CSV", "csv", ".csv"],
  geojson: ["GeoJSON", "geojson", ".geojson"],
  contours: ["Contour lines", "geojson", " contours.geojson"],
  png: ["PNG", "png", ".png"],
  arrow: ["Arrow", "arrow", ".arrow"],
  json: ["JSON", "json", ".json"],
};

/**
 * @param {string[]} kinds
 * @param {(kind: string) => Download} download It is asked at the time of the click.
 * @param {Record<string, HTMLElement>} [controls]
 */
export function downloads(kinds, download, controls = {}) {
  const task = new Task({ controls: () => controls });
  /** @param {string} kind */
  const save = (kind) =>
    task.run(async (ask) => {
      const [{ name, path, body }, [, format, ending]] = [download(kind), FILES[kind]];
      const fileName = `${name}${ending}`.replace(/^[-.]+|[\s/\\:*?"<>|]+/g, "_");
      const href = URL.createObjectURL(
        await ask({ path: `${path}?format=${format}`, body, fileName }, { asFile: true }),
      );
      h("a", { href, download: fileName }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    });
  const buttons = kinds.map((kind) => button(FILES[kind][0], () => save(kind), "quiet"));
  return box("downloads", box("task", h("span", { className: "hint" }, "Download"), buttons), task.element);
}

/** @type {(path: string, noun: string) => HTMLElement} */
export function deleter(path, noun) {
  const task = new Task({ isQuiet: true });
  const remove = () => task.run((ask) => ask({ path }, { method: "DELETE" }).then(() => task.leaveFor("/")));
  return box(
    "deleter",
    button("Delete", () => confirm(`Delete this ${noun} for good?`) && remove()),
    task.element,
  );
}

/**
 * Keeps the zoom of a map or a curve within reach of a keyboard and of one finger.
 * @type {(zoom: (steps: number) => void, reset: () => void) => HTMLElement}
 */
export function zoomButtons(zoom, reset) {
  /** @type {(text: string, ariaLabel: string, onclick: () => void) => HTMLElement} */
  const labelled = (text, ariaLabel, onclick) => Object.assign(button(text, onclick), { ariaLabel, title: ariaLabel });
  return box(
    "zoom",
    labelled("+", "Zoom in", () => zoom(1)),
    labelled("−", "Zoom out", () => zoom(-1)),
    labelled("All", "Show all", reset),
  );
}
