// A model beside all others of its dataset and target.

import { Problem, list } from "../api/client.js";
import { box, card, fill, h, hint, link, table, when } from "../ui/dom.js";
import { explain } from "../ui/messages.js";
import { percent } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { targetsOf } from "./subject.js";
import { outline } from "./summary.js";

/** The service's limit. */
const MODELS_AT_ONCE = 50;

/**
 * A model that the service cannot score is set aside with its reason, and the rest are asked for again.
 * @type {(models: Api.Model[], split: object, ask: import("../ui/task.js").Ask) => Promise<Map<string, Api.Compared | string>>}
 */
async function scoreAll(models, split, ask) {
  /** @type {Map<string, Api.Compared | string>} */
  const results = new Map();
  for (let waiting = models.map(({ id }) => id); waiting.length; waiting = waiting.filter((id) => !results.has(id))) {
    try {
      /** @type {{ method: string, items: Api.Compared[] }} */
      const { method, items } = await ask({
        path: "/v1/comparisons",
        body: { ...split, models: waiting.slice(0, MODELS_AT_ONCE) },
      });
      items.forEach((item) => results.set(item.id, item));
      split = { ...split, method, refit: items.some(({ refitted }) => refitted) };
    } catch (problem) {
      const culprit = problem instanceof Problem && problem.pointers.find((pointer) => pointer.startsWith("/models/"));
      if (!culprit) throw problem;
      results.set(waiting[Number(culprit.split("/")[2])], explain(problem));
    }
  }
  return results;
}

/** @param {import("./subject.js").Subject} subject */
export function comparison({ model, target }) {
  const result = box("");
  const task = new Task({ result });
  /** @param {object} split */
  const update = (split) =>
    task.run(async (ask) => {
      const models = (await list("models")).filter(
        ({ spec }) => spec.dataset === model.spec.dataset && targetsOf(spec).includes(target),
      );
      if (models.length < 2) return fill(result, hint("Fit another model of this target to compare them here."));
      const results = await scoreAll(models, { ...split, target }, ask);
      const rows = models.map((own) => {
        const found = results.get(own.id) ?? "";
        const name =
          own.id === model.id
            ? h("strong", {}, "This model")
            : Object.assign(link("models", own), { title: when(own.created_at) });
        const described = [name, h("div", { className: "hint" }, outline(own.spec))];
        if (typeof found === "string")
          return {
            crps: Infinity,
            cells: [[described, h("div", { className: "error" }, `Not scored. ${found}`)], "–", "–", "–"],
          };
        return {
          crps: found.scores.crps,
          cells: [described, found.scores.crps, found.scores.rmse, percent(found.scores.coverage_95)],
        };
      });
      const ranked = rows.sort((a, b) => a.crps - b.crps || 0).map(({ cells }) => cells);
      fill(
        result,
        table(["Model", "CRPS", "RMSE", "In 95%"], ranked),
        hint("The best comes first. CRPS scores the value and its uncertainty together."),
      );
    });
  const clear = () => task.run(async () => fill(result, hint("Waiting for the check under “How far to trust it”.")));
  return { element: card("Compared with other models", result, task.element), update, clear };
}
