// The shape of each season of a series.

import { Plot } from "../chart/plot.js";
import { box, card, fill, hint } from "../ui/dom.js";
import { DAY_MS, evenly, figure, precise, span } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { leavesOf } from "./subject.js";

/** @import { Column } from "../data/table.js" */
/** @import { Subject } from "./subject.js" */

/** Enough to show each hour of a week. */
const PHASES = 168;
const MOST_CYCLES = 7;
/** @type {[days: number, name: string][]} */
const CALENDAR = [
  [1, "day"],
  [7, "week"],
  [365.25, "year"],
];

/** @type {(subject: Subject, x: Column) => number[]} The shortest first. */
export function periodsOf({ spec }, x) {
  const periodic = leavesOf(spec.kernel).filter(({ inputs = spec.inputs }) => inputs.includes(x.name));
  return [...new Set(periodic.flatMap(({ period }) => (typeof period === "number" ? period : [])))].sort(
    (a, b) => a - b,
  );
}

/** @type {(means: Api.Values, cycles: number) => number[]} Each phase's average over the cycles, less their drift. */
function profile(means, cycles) {
  const values = means.map((mean) => mean ?? NaN);
  const drift = (values[cycles * PHASES] - values[0]) / (cycles * PHASES);
  const sums = Array.from({ length: PHASES + 1 }, (_, phase) => {
    const steps = Array.from({ length: cycles }, (_, cycle) => cycle * PHASES + phase);
    return steps.reduce((sum, step) => sum + values[step] - drift * step, 0) / cycles;
  });
  const level = sums.slice(1).reduce((sum, value) => sum + value) / PHASES;
  return sums.map((value) => value - level);
}

/**
 * @type {(subject: Subject, x: Column, periods: number[], at: (places: number[]) => object) => { element: HTMLElement, update: () => void }}
 */
export function seasonCard(subject, x, periods, at) {
  const [[first, last], charts] = [x.range, box("multiples")];
  const task = new Task({ result: charts });

  /** @type {(period: number, ask: import("../ui/task.js").Ask) => Promise<HTMLElement>} */
  async function chart(period, ask) {
    const unit = x.isTime ? CALENDAR.find(([days]) => Math.abs(period / days - 1) < 0.01)?.[1] : undefined;
    const cycles = Math.max(1, Math.min(MOST_CYCLES, Math.floor((last - first) / period) - 1));
    // A calendar's season is shown from its usual start: midnight, Monday or New Year.
    const newYear = Date.UTC(new Date(last * DAY_MS).getUTCFullYear(), 0, 1) / DAY_MS;
    const end = { day: Math.floor(last), week: 7 * Math.floor((last - 4) / 7) + 4, year: newYear }[unit ?? ""] ?? last;
    const places = evenly([end - cycles * period, end], cycles * PHASES + 1);
    const line = profile((await ask(subject.request("predict", { at: at(places), outputs: ["mean"] }))).mean, cycles);
    const title = unit ? `Through the ${unit}` : `Through a cycle of ${figure(period)}${x.isTime ? " days" : ""}`;
    const [length, name] = {
      day: [24, "hour (UTC)"],
      week: [7, "days from Monday"],
      year: [12, "months from New Year"],
    }[unit ?? ""] ?? [period, `${x.name} from its start`];
    const [xs, heights] = [evenly([0, Number(length)], PHASES + 1), span(line, 0.08)];
    const plot = new Plot(
      title,
      { name: String(name), range: [0, Number(length)] },
      { name: "Above its average", range: heights },
    );
    plot.read = (place, step) =>
      `${precise(place, step)}: ${precise(line[Math.round(place / xs[1])] ?? NaN, (heights[1] - heights[0]) / 300)}`;
    return box("", hint(title), plot.show({ xs, line }).element);
  }
  const update = () =>
    task.run(async (ask) => fill(charts, await Promise.all(periods.map((period) => chart(period, ask)))));
  update();
  return {
    element: card(
      "Seasons",
      charts,
      hint("The mean over the last few cycles, with their drift taken out."),
      task.element,
    ),
    update,
  };
}
