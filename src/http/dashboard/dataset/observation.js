// The part of the form that says how the rows were observed.

import { checkbox, field, folded, numberInput, row, select, tick } from "../ui/dom.js";
import { optionalNumber } from "../ui/mistakes.js";

const KINDS = [
  ["", "Find out from the data"],
  ["gaussian", "Measurements"],
  ["student_t", "Measurements with outliers"],
  ["binomial", "Yes or no, or successes"],
  ["poisson", "Counts"],
  ["negative_binomial", "Clumped counts"],
];

/** @param {string[]} names Of the dataset's columns. */
export function observationSection(names) {
  const column = () => select([["", "None"], ...names.map((name) => [name, name])]);
  const [kind, floor, varies] = [select(KINDS), numberInput(), checkbox()];
  const [trials, exposure, error, below, above] = Array.from({ length: 5 }, column);
  const rows = {
    successes: row(field("Trials", trials, "If a row counts successes")),
    counts: row(field("Exposure", exposure, "Such as hours or area")),
    errors: row(field("Error of each row", error, "As a standard deviation"), tick("The noise varies", varies)),
    limits: row(
      field("Floor", floor, "Such as 0 for rain"),
      field("Flag for “less than”", below),
      field("Flag for “more than”", above),
    ),
  };
  function showFitting() {
    rows.successes.hidden = kind.value !== "binomial";
    rows.counts.hidden = !["poisson", "negative_binomial"].includes(kind.value);
    rows.errors.hidden = rows.limits.hidden = !(rows.successes.hidden && rows.counts.hidden);
  }
  kind.onchange = showFitting;
  showFitting();

  /** @param {number} targets What is given here is about the first. */
  function read(targets) {
    /** @type {<T>(value: T | undefined) => Api.PerTarget<T> | undefined} */
    const ofFirst = (value) => (targets > 1 && value !== undefined ? [value, ...Array(targets - 1).fill(null)] : value);
    /** @param {HTMLSelectElement} control */
    const chosen = (control) => ofFirst((!control.closest("[hidden]") && control.value) || undefined);
    const isMeasured = !rows.errors.hidden;
    return {
      likelihood: kind.value
        ? { type: kind.value, trials_column: chosen(trials), exposure_column: chosen(exposure) }
        : undefined,
      noise: { sd_column: chosen(error), varies: (isMeasured && varies.checked) || undefined },
      floor: isMeasured ? ofFirst(optionalNumber(floor)) : undefined,
      censoring:
        chosen(below) || chosen(above) ? { below_column: chosen(below), above_column: chosen(above) } : undefined,
    };
  }
  const controls = {
    "/likelihood": kind,
    "/likelihood/trials_column": trials,
    "/likelihood/exposure_column": exposure,
    "/floor": floor,
    "/noise/sd_column": error,
    "/noise/varies": varies,
    "/censoring/below_column": below,
    "/censoring/above_column": above,
  };
  return {
    element: folded("Kind of observation", row(field("A row holds", kind)), Object.values(rows)),
    controls,
    read,
  };
}
