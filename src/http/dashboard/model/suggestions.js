// Where to measure next.

import { box, button, card, field, fill, hint, numberInput, row, select, table } from "../ui/dom.js";
import { requiredNumber, wholeNumber } from "../ui/mistakes.js";
import { Task } from "../ui/task.js";
import { middleOf } from "./layers.js";

/** @type {Record<string, [choice: string, gain: string]>} */
const GOALS = {
  variance: ["Lower the uncertainty", "Fall in mean variance"],
  threshold: ["Settle a threshold", "Fall in doubt"],
  maximum: ["Find the highest value", "Expected rise"],
  minimum: ["Find the lowest value", "Expected fall"],
};

/**
 * @param {import("./subject.js").Subject} subject
 * @param {() => { at: object, show: (found: Api.Suggestions) => string[] }} candidates `show` marks and names the picks.
 * @param {() => void} [unmark]
 */
export function suggestions(subject, candidates, unmark) {
  const goal = select(Object.entries(GOALS).map(([name, [text]]) => [name, text]));
  const [count, threshold, result] = [numberInput("5"), numberInput(String(middleOf(subject))), box("")];
  const level = Object.assign(field("Level", threshold), { hidden: true });
  const task = new Task({ result, controls: () => ({ "/count": count, "/threshold": threshold }) });
  function clear() {
    fill(result);
    unmark?.();
  }
  goal.onchange = () => {
    level.hidden = goal.value !== "threshold";
    clear();
  };
  const suggest = () =>
    task.run(async (ask) => {
      const { at, show } = candidates();
      const wanted = {
        goal: goal.value,
        count: wholeNumber(count, 1, 100),
        threshold: level.hidden ? undefined : requiredNumber(threshold),
      };
      /** @type {Api.Suggestions} */
      const found = await ask(subject.request("suggest", { ...wanted, at }));
      const rows = show(found).map((place, rank) => [rank + 1, place, found.gain[rank]]);
      fill(result, table(["", "Where", GOALS[wanted.goal][1]], rows), hint("Each allows for those before it."));
    });
  const controls = row(field("In order to", goal), level, field("How many", count), button("Suggest", suggest));
  return { element: card("Where to measure next", controls, result, task.element), clear };
}
