// The versions under a model's name, and rolling back to one.

import { list } from "../api/client.js";
import { box, button, card, fill, h, hint, link, table, when } from "../ui/dom.js";
import { Task } from "../ui/task.js";
import { outline } from "./summary.js";

const PAGE = 20;

/**
 * @param {Api.Model} model
 * @param {string} name
 */
export function versionsCard(model, name) {
  const result = box("");
  const task = new Task({ result, isQuiet: true });
  /** @type {(count: number, change?: (ask: import("../ui/task.js").Ask) => Promise<unknown>) => void} */
  const show = (count, change) =>
    task.run(async (ask) => {
      await change?.(ask);
      const versions = await list("models", { name, count });
      const current = await ask({ path: `/v1/models/${encodeURIComponent(name)}` });
      const rows = versions.map((version) => {
        const request = {
          path: `/v1/names/${encodeURIComponent(name)}`,
          body: { model: version.id, if_current: current.id },
        };
        const promote = button("Make current", () => show(count, (send) => send(request, { method: "PUT" })), "quiet");
        const date =
          version.id === model.id
            ? h("strong", {}, `${when(version.created_at)} (shown)`)
            : link("models", version, when(version.created_at));
        return [
          [date, h("div", { className: "hint" }, version.parent ? "rows were added" : outline(version.spec))],
          version.rows_used,
          version.id === current.id ? "Current" : promote,
        ];
      });
      const older = versions.length >= count && button("Show older ones", () => show(4 * count), "quiet");
      fill(
        result,
        table(["Fitted", "Rows", ""], rows),
        older,
        hint(`Programs that ask for “${name}” get the current one.`),
      );
    });
  show(PAGE);
  return card("Versions", result, task.element);
}
