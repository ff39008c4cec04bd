// A chart on uPlot: a line with a band, thin lines beside it, and dots.

import { lifetime, onLeaving } from "../ui/address.js";
import { box, darkTheme, h, themed } from "../ui/dom.js";
import { DAY_MS, figure, precise } from "../ui/numbers.js";
import { drawDots } from "./dots.js";

/** @import { Range } from "../ui/numbers.js" */
/** @typedef {{ name: string, range: Range, isTime?: boolean, words?: string[] }} Axis */

/**
 * @typedef {object} Marks
 * @property {number[]} [xs] Of the lines and the band, in rising order.
 * @property {Api.Values} [line]
 * @property {Api.Values[]} [band] Its lower and upper edge.
 * @property {Api.Values[]} [paths]
 * @property {ArrayLike<number>[]} [dots] Their x and their y.
 * @property {number} [shadedFrom]
 */

export const MOST_PATHS = 4;
const FONT = "12px system-ui, sans-serif";

/** @type {(axis: Axis, unit: number) => import("uplot").Axis} */
function axisOptions({ name, isTime, words }, unit) {
  /** @type {(value: number, step: number) => string} */
  const text = (value, step) => {
    if (words) return words[value]?.slice(0, 12) ?? "";
    return isTime
      ? precise(value, step, true)
          .slice(0, step > 360 ? 4 : step > 27 ? 7 : undefined)
          .replace(/ 00:00$/, "")
      : precise(value, step / 10);
  };
  const grid = { stroke: () => themed("line"), width: 1 };
  return {
    label: name,
    labelSize: 18,
    font: FONT,
    labelFont: FONT,
    stroke: () => themed("soft"),
    grid,
    ticks: { ...grid, size: 4 },
    values: (_plot, splits, _axis, _space, step) => splits.map((value) => text(value / unit, step / unit)),
    ...(words && { incrs: [1, 2, 5, 10, 100, 1000] }),
  };
}

export class Plot {
  /** @type {(x: number, step: number) => string} The readout for a place along x, of which a pixel spans `step`. */
  read = () => "";
  /** @type {Marks} */
  #marks = {};
  /** uPlot's units for each of ours. It counts time in milliseconds. */
  #unit;

  /**
   * @param {string} title
   * @param {Axis} x
   * @param {Axis} y
   */
  constructor(title, x, y, className = "") {
    this.#unit = x.isTime ? DAY_MS : 1;
    this.frame = h("div", { className: `chart ${className}`, role: "img", ariaLabel: title });
    this.readout = h("p", { className: "readout", role: "status" });
    this.stage = box("plot", this.frame);
    this.element = box("", this.stage, this.readout);
    /** @type {(colour: string, width: number) => import("uplot").Series} */
    const line = (colour, width) => ({ stroke: () => themed(colour), width, pxAlign: 0, points: { show: false } });
    const hasWhiskers = Boolean(x.words);
    /** @type {import("uplot").Options} */
    const options = {
      width: 300,
      height: 200,
      ms: 1,
      padding: [10, 22, 0, 0],
      legend: { show: false },
      tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
      scales: { x: { time: Boolean(x.isTime), auto: false }, y: { auto: false, range: (_, low, high) => [low, high] } },
      axes: [
        {
          ...axisOptions(x, this.#unit),
          size: 26,
          space: x.isTime ? 105 : x.words ? 36 : 22 + 7 * figure(x.range[1]).length,
        },
        {
          ...axisOptions(y, 1),
          size: (_, texts) => 14 + 6.8 * Math.max(2, ...(texts ?? []).map((text) => text.length)),
        },
      ],
      series: [
        {},
        line("band", 0),
        line("band", 0),
        ...Array.from({ length: MOST_PATHS }, () => line("path", 1)),
        line("accent", hasWhiskers ? 0 : 2),
      ],
      bands: hasWhiskers ? [] : [{ series: [2, 1], fill: () => themed("band") }],
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, bind: { dblclick: () => null } },
      hooks: {
        drawAxes: [() => this.#drawBeneath(hasWhiskers)],
        setCursor: [({ cursor }) => this.#point(cursor.left ?? -1)],
      },
    };
    this.chart = new uPlot(options, undefined, this.frame);
    this.show({}, y.range);
    this.range = x.range;
    const observer = new ResizeObserver(
      ([
        {
          contentRect: { width, height },
        },
      ]) => width && this.chart.setSize({ width, height }),
    );
    observer.observe(this.frame);
    darkTheme.addEventListener("change", () => this.chart.redraw(), { signal: lifetime() });
    onLeaving(() => {
      observer.disconnect();
      this.chart.destroy();
    });
    this.chart.over.addEventListener("pointerdown", ({ offsetX }) => this.chart.setCursor({ left: offsetX, top: 1 }));
  }

  /** @type {Range} */
  #range = [0, 1];

  get range() {
    return this.#range;
  }

  set range([low, high]) {
    this.#range = [low, high];
    this.chart.setScale("x", { min: low * this.#unit, max: high * this.#unit });
  }

  /** @type {(marks: Marks, heights?: Range) => Plot} */
  show(marks, heights) {
    this.#marks = marks;
    const { xs = [], line, band = [], paths = [] } = marks;
    const series = [band[0], band[1], ...Array.from({ length: MOST_PATHS }, (_, index) => paths[index]), line];
    this.chart.setData([xs.map((x) => x * this.#unit), ...series.map((values) => values ?? xs.map(() => null))], false);
    if (heights) this.chart.setScale("y", { min: heights[0], max: heights[1] });
    this.range = this.#range;
    return this;
  }

  /** @param {number} left */
  #point(left) {
    const [low, high] = this.#range;
    const step = (high - low) / (this.chart.bbox.width / uPlot.pxRatio);
    if (left >= 0) this.readout.textContent = this.read(low + left * step, step);
  }

  /** @param {boolean} hasWhiskers Between categories a line would mean nothing. */
  #drawBeneath(hasWhiskers) {
    const { ctx: context, bbox, scales } = this.chart;
    const [[west, east], south, north] = [this.#range, scales.y.min ?? 0, scales.y.max ?? 1];
    const [width, height] = [bbox.width / uPlot.pxRatio, bbox.height / uPlot.pxRatio];
    const { xs = [], line = [], band = [], dots, shadedFrom = Infinity } = this.#marks;
    /** @type {import("../map/viewport.js").View} */
    const view = { box: [west, south, east, north], width, height };
    /** @param {number} x */
    const across = (x) => (width * (x - west)) / (east - west);
    context.save();
    context.transform(uPlot.pxRatio, 0, 0, uPlot.pxRatio, bbox.left, bbox.top);
    context.fillStyle = themed("shade");
    const edge = Math.max(0, across(shadedFrom));
    if (edge < width) context.fillRect(edge, 0, width - edge, height);
    if (hasWhiskers && band.length) {
      context.fillStyle = themed("band");
      xs.forEach((x, index) => {
        const [low, high] = band.map((edges) => (height * (north - (edges[index] ?? NaN))) / (north - south));
        context.fillRect(across(x) - 7, high, 14, low - high);
      });
      drawDots(context, view, [xs, line.map((value) => value ?? NaN)], {
        colour: themed("accent"),
        cover: 1,
        largest: 4,
      });
    }
    if (dots) drawDots(context, view, dots, { colour: themed("dot"), cover: 0.04, largest: 3 });
    context.restore();
  }
}
