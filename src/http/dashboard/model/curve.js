// A model along one input: the rows, the mean with its 95% band, and the forecast.

import { allowZoom } from "../chart/gestures.js";
import { MOST_PATHS, Plot } from "../chart/plot.js";
import { cellOf, distinct } from "../data/table.js";
import { downloads } from "../ui/actions.js";
import { onLeaving, remembered, save, saved, savedNumbers } from "../ui/address.js";
import { box, card, checkbox, field, h, hint, numberInput, row, tick } from "../ui/dom.js";
import { Mistake } from "../ui/mistakes.js";
import { DAY_MS, clamp, evenly, precise, quantile, roundStep, sorted, span } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { heldControls } from "./held.js";
import { periodsOf, seasonCard } from "./seasons.js";
import { suggestions } from "./suggestions.js";

/** @import { Cards } from "./page.js" */
/** @import { Column } from "../data/table.js" */
/** @import { Range } from "../ui/numbers.js" */

const [LEAST_STEPS, MOST_STEPS, STEPS_PER_CYCLE] = [600, 3000, 12];
/** More cycles than this blur into a band, so a long series opens at its end. */
const FIRST_CYCLES = 40;
const SETTLING_MS = 120;

/** @type {(range: Range, period?: number) => number[]} */
function placesIn([low, high], period = Infinity) {
  const count = clamp(Math.ceil((STEPS_PER_CYCLE * (high - low)) / period), LEAST_STEPS, MOST_STEPS);
  const step = (high - low) / (count - 1);
  if (step < period / 4) return evenly([low, high], count);
  // A step near a whole number of cycles would show a slow wave that is not there. The golden section never does.
  const uneven = period * (Math.floor(step / period) + 0.382);
  return Array.from({ length: Math.ceil((high - low) / uneven) + 1 }, (_, index) => low + index * uneven);
}

/**
 * At the rows' own pace, if they have one.
 * @type {(x: Column, stride: number, end: number) => { from: Api.Cell, to: Api.Cell, step: Api.Cell }}
 */
function ownRange(x, stride, end) {
  const gaps = sorted(distinct(x).map((value, index, all) => (value - all[index - 1]) / stride));
  const gap = quantile(gaps, 0.5);
  const isEven = quantile(gaps, 0.25) > 0.85 * gap && (end - x.range[0]) / gap < 1e6;
  const months = Math.round(gap / 30.44);
  const isMonthly = x.isTime && isEven && months > 0 && Math.abs(gap / months - 30.44) < 0.7;
  const step = isMonthly ? `P${months}M` : isEven ? gap : roundStep((end - x.range[0]) / 1000);
  return { from: cellOf(x, x.range[0]), to: cellOf(x, end), step };
}

/** @type {(subject: import("./subject.js").Subject, x: Column, onPicture: () => void) => Cards} */
export function curveCards(subject, x, onPicture) {
  const [[first, last], periods] = [x.range, periodsOf(subject, x)];
  const start = Math.max(first, last - FIRST_CYCLES * (periods[0] ?? Infinity));
  const ahead = roundStep(0.1 * (last - start));
  const reach = x.isTime
    ? h("input", { type: "date", value: precise(last + ahead + 0.5, 1, true) })
    : numberInput(String(Number((Math.ceil((10 * last) / ahead + 10) * (ahead / 10)).toPrecision(12))));
  remembered("until", reach, () => update(extend));
  const until = () => reach.valueAsNumber / (x.isTime ? DAY_MS : 1);
  function end() {
    const value = until();
    if (value > first && value < last + 100 * (last - first)) return value;
    throw new Mistake(
      reach,
      `enter a ${x.isTime ? "date" : "value"} after ${precise(first, ahead / 100, x.isTime)}, and not far past the data`,
    );
  }
  /** @type {(from: number, to: number) => Range} */
  const framed = (from, to) => [from - 0.02 * (to - from), to];

  const [low, high] =
    savedNumbers("view", 2) ?? framed(start, saved("until") ? Math.max(until() || last, start + ahead) : last + ahead);
  const plot = new Plot(
    `${subject.signal.name} against ${x.name}`,
    { ...x, range: span([low, high]) },
    subject.signal,
    "tall",
  );
  const figure = box("figure", plot.element);
  const task = new Task({ result: figure });
  const held = heldControls(subject, [x], () => {
    suggested.clear();
    seasons?.update();
    update();
  });
  const noise = remembered("noise", checkbox(!subject.holdsCounts), () => update());
  const paths = remembered("paths", checkbox(), () => update());
  function extend() {
    const [from, to] = [plot.range[0], end()];
    plot.range = from < to ? [from, to] : framed(first, to);
  }
  /** @param {number[]} places */
  const at = (places) => {
    const columns = Object.fromEntries(
      Object.entries(held.cells()).map(([name, cell]) => [name, places.map(() => cell)]),
    );
    return { columns: { ...columns, [x.name]: places.map((place) => cellOf(x, place)) }, crs: subject.crs };
  };
  const wanted = () => ({ include_noise: noise.checked, quantiles: [0.025, 0.975] });
  let source = subject;

  /** @param {() => void} [prepare] */
  function update(prepare) {
    task
      .run(async (ask) => {
        prepare?.();
        const xs = placesIn(plot.range, periods[0]);
        const drawn =
          paths.checked && (await ask(subject.request("simulate", { at: at(xs), count: MOST_PATHS, seed: 1 })));
        /** @type {Api.Estimates} */
        const { mean, quantiles: band } = await ask(subject.request("predict", { at: at(xs), ...wanted() }));
        const rows = held.rows(source);
        const dots = [source.table.column(x.name), source.signal].map(({ values }) => rows.map((row) => values[row]));
        const seen = dots[1].filter((_, index) => xs[0] <= dots[0][index] && dots[0][index] <= xs[xs.length - 1]);
        const heights = span([band, seen].flat(2), 0.05);
        plot.show({ xs, line: mean, band, paths: drawn ? drawn.draws : [], dots, shadedFrom: last }, heights);
        plot.read = (place, pixel) => {
          const step = clamp(Math.round((place - xs[0]) / (xs[1] - xs[0])), 0, xs.length - 1);
          const [value, from, to] = [mean, ...band].map((values) =>
            precise(values[step] ?? NaN, (heights[1] - heights[0]) / 500),
          );
          return `${x.name} ${precise(xs[step], pixel, x.isTime)}: ${value}, and 95% between ${from} and ${to}`;
        };
      })
      .then(() => task.isBusy || onPicture());
  }

  let settling = 0;
  onLeaving(() => clearTimeout(settling));
  allowZoom(
    plot,
    () => framed(first, Math.max(last + ahead, until() || last)),
    () => {
      clearTimeout(settling);
      settling = setTimeout(() => {
        save(
          "view",
          plot.range.map((side) => Number(side.toPrecision(13))),
        );
        update();
      }, SETTLING_MS);
    },
  );
  update();
  /** @param {typeof subject} fuller */
  function useRows(fuller) {
    source = fuller;
    update();
  }
  if (subject.table.stride > 1) subject.fuller().then(useRows, () => {});

  const seasons = periods.length ? seasonCard(subject, x, periods, at) : undefined;
  const suggested = suggestions(subject, () => {
    const places = evenly(plot.range, 500);
    return {
      at: at(places),
      show: ({ index }) => index.map((place) => `${x.name} ${precise(places[place], places[1] - places[0], x.isTime)}`),
    };
  });
  function download() {
    const range = ownRange(x, subject.table.stride, end());
    const places = subject.covariates.length ? at(evenly([first, end()], 1001)) : { range, ...held.at(0, () => []) };
    return {
      ...subject.request("predict", { at: places, ...wanted() }),
      name: [subject.stem, ...held.words()].join(" "),
    };
  }
  const picture = card(
    x.isTime || periods.length ? "Forecast" : "Prediction",
    row(field("Up to", reach), tick("Band for new measurements", noise), tick("Possible truths", paths)),
    held.elements.length > 0 && row(held.elements),
    figure,
    hint("Dots are the rows, the line is the mean, and the band holds 95%. The shaded part lies past the data."),
    task.element,
    downloads(["csv", "json", "arrow"], download),
  );
  return { picture, extras: [seasons?.element ?? false, suggested.element] };
}
