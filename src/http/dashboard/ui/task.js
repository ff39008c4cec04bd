// Work as the user sees it: progress, a way to cancel, its error or warnings, and its curl command.

import { Problem, call } from "../api/client.js";
import { asCurl } from "../api/curl.js";
import { lifetime } from "./address.js";
import { button, fault, fill, h } from "./dom.js";
import { explain, warnings } from "./messages.js";
import { blame, controlOf } from "./mistakes.js";

/** @typedef {(request: Api.Request, options?: import("../api/client.js").Options) => Promise<any>} Ask */

/** One is what panning does, and the other stands at the top of the model's page already. */
const UNSHOWN = ["far_from_data", "rows_dropped"];

/** @param {Api.Request} request */
function curlButton(request) {
  const shown = h("pre", { hidden: true, tabIndex: 0 });
  const copy = () => {
    const command = asCurl(request);
    Object.assign(shown, { hidden: false, textContent: command });
    // Browsers offer the clipboard only on localhost and over TLS, so the command is also shown.
    navigator.clipboard?.writeText(command).catch(() => {});
  };
  return [button("Copy as curl", copy, "quiet"), shown];
}

export class Task {
  element = h("div", { className: "task", ariaLive: "polite" });
  #page = lifetime();
  #run = new AbortController();
  #unblame = () => {};
  /** @type {{ request?: Api.Request, warnings?: Api.Warning[] }} Work may find that it needs no new request. */
  #last = {};
  #settings;

  /**
   * @param {object} [settings]
   * @param {() => Record<string, HTMLElement>} [settings.controls] By JSON pointer, so that errors land on them.
   * @param {HTMLElement} [settings.result] It is marked as out of date until work succeeds.
   * @param {boolean} [settings.lasts] The work goes on when the page is left.
   * @param {boolean} [settings.isQuiet] It leaves nothing behind when it succeeds.
   */
  constructor(settings = {}) {
    this.#settings = settings;
  }

  /**
   * Replaces any earlier work, whose `ask` then throws. Tells whether it succeeded.
   * @param {(ask: Ask) => Promise<unknown>} work
   * @returns {Promise<boolean>}
   */
  async run(work) {
    const { controls, result, lasts, isQuiet } = this.#settings;
    this.#run.abort();
    this.#unblame();
    const run = (this.#run = new AbortController());
    const signal = lasts ? run.signal : AbortSignal.any([run.signal, this.#page]);
    const bar = h("progress", { ariaLabel: "Progress" });
    // Lasting work can be stopped only through its job.
    const stop = Object.assign(
      button("Cancel", () => run.abort(), "quiet"),
      { hidden: Boolean(lasts) },
    );
    fill(this.element, bar, stop);
    result?.classList.add("stale");
    const last = this.#last;
    /** @param {Api.Job} job */
    const onJob = ({ progress }) => ([bar.value, stop.hidden] = [progress, false]);
    /** @type {Ask} */
    const ask = async (request, options) => {
      last.request = request;
      const reply = await call(request.path, request.body, { ...options, signal, onJob });
      last.warnings = reply?.warnings?.filter((/** @type {Api.Warning} */ { code }) => !UNSHOWN.includes(code));
      return reply;
    };
    try {
      await work(ask);
      signal.throwIfAborted();
      result?.classList.remove("stale");
      fill(this.element, !isQuiet && [warnings(last.warnings), last.request && curlButton(last.request)]);
      return true;
    } catch (problem) {
      if (run !== this.#run) return false;
      const control = problem instanceof Problem && controlOf(problem, controls?.() ?? {});
      if (control) this.#unblame = blame(control, explain(problem));
      const again = !control && [fault(explain(problem)), button("Try again", () => this.run(work), "quiet")];
      fill(this.element, again, last.request && curlButton(last.request));
      return false;
    }
  }

  get isBusy() {
    return Boolean(this.element.querySelector("progress"));
  }

  /** @param {string} path Opens another page, unless the user has gone elsewhere meanwhile. */
  leaveFor(path) {
    if (!this.#page.aborted) location.hash = path;
  }
}
