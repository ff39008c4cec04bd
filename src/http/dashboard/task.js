// A request as the user sees it: progress, a way to cancel, its error or warnings, and its curl command.

import { asCurl, cancel, compute, send } from "./api.js";
import { button, fill, h, sentence, warnings } from "./dom.js";

export class Task {
  element = h("div.task", { ariaLive: "polite" });
  #latest;

  /** `place` may show a problem at its field, and then returns true. A task that `lasts` goes on when the view closes. */
  constructor({ place = () => false, lasts = false, copyText = "Copy as curl" } = {}) {
    Object.assign(this, { place, lasts, copyText });
  }

  /** Gives nothing if the request failed, or if a later one has replaced it. */
  async run(path, body, read = (response) => response.json()) {
    const turn = (this.#latest = Symbol());
    const isWanted = () => turn === this.#latest && this.element.isConnected;
    const bar = h("progress", { ariaLabel: "Progress" });
    const stop = h("button.quiet", { type: "button", hidden: true }, "Cancel");
    fill(this.element, bar, stop);
    const onJob = (job) => {
      if (!isWanted() && !this.lasts) return cancel(job).catch(() => {});
      bar.value = job.progress;
      Object.assign(stop, { hidden: false, onclick: () => cancel(job).catch(() => {}) });
    };
    try {
      const result = await read(await compute(path, body, onJob));
      if (!isWanted()) return undefined;
      fill(this.element, warnings(result), this.#curl(path, body));
      return result;
    } catch (problem) {
      if (isWanted()) fill(this.element, !this.place(problem) && h("p.error", { role: "alert" }, sentence(problem.message)), this.#curl(path, body));
      return undefined;
    }
  }

  #curl(path, body) {
    const shown = h("pre", { hidden: true, tabIndex: 0 });
    const copy = () => {
      Object.assign(shown, { hidden: false, textContent: asCurl(path, body) });
      // Browsers offer the clipboard only on localhost and over TLS, so the command is also shown.
      navigator.clipboard?.writeText(shown.textContent).catch(() => {});
    };
    return [button(this.copyText, copy, ".quiet"), shown];
  }
}

const FILES = { csv: ["CSV", "csv"], json: ["JSON", "json"], geojson: ["GeoJSON", "geojson"], arrow: ["Arrow", "arrow"], geotiff: ["GeoTIFF", "tif"], png: ["PNG", "png"] };

/** `request` gives the path and the body at the time of the click. */
export function downloads(name, formats, request) {
  const task = new Task();
  const save = async (format) => {
    const { path, body } = request();
    const file = await task.run(`${path}?format=${format}`, body, (response) => response.blob());
    if (!file) return;
    const href = URL.createObjectURL(file);
    h("a", { href, download: `${name}.${FILES[format][1]}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  const buttons = formats.map((format) => button(FILES[format][0], () => save(format), ".quiet"));
  return h("div", {}, h("div.task", {}, h("span.hint", {}, "Download"), buttons), task.element);
}

export function deleter(path, kind) {
  const fault = h("div");
  const remove = () => send(path, { method: "DELETE" }).then(() => (location.hash = "#/"), (problem) => fill(fault, h("p.error", { role: "alert" }, sentence(problem.message))));
  return h("div", {}, button("Delete", () => confirm(`Delete this ${kind} for good?`) && remove()), fault);
}
