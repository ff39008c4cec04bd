// The rows before any model: on a map, or against the first input.

import { drawDots } from "../chart/dots.js";
import { allowZoom } from "../chart/gestures.js";
import { Plot } from "../chart/plot.js";
import { coordinatePairs } from "../data/roles.js";
import { Scale, scaleFor } from "../map/colours.js";
import { legend } from "../map/legend.js";
import { areCoordinates, planeOf } from "../map/plane.js";
import { Viewport } from "../map/viewport.js";
import { hint, themed } from "../ui/dom.js";
import { precise, span } from "../ui/numbers.js";

/** @import { Column, Table } from "../data/table.js" */

/** @type {(table: Table, axes: Column[], target: Column) => import("../ui/dom.js").Children} */
function pointMap({ dataset }, axes, target) {
  const crs = dataset.crs ?? undefined;
  const plane = planeOf(axes, { crs, inDegrees: Boolean(crs ?? coordinatePairs(axes).degrees) });
  const rows = [...target.values.keys()].filter((row) => Number.isFinite(target.values[row]));
  const places = rows.map((row) => plane.place(axes[0].values[row], axes[1].values[row]));
  const points = [0, 1].map((axis) => places.map((place) => place[axis]));
  const scale = target.words ? new Scale([0, 1], "linear", "value") : scaleFor(target.values, "value");
  /** @param {number} index */
  const colour = (index) => scale.css(scale.position(target.values[rows[index]]));
  const viewport = new Viewport(plane);
  viewport.title = `${target.name} at each row`;
  viewport.paint = (context, view) =>
    drawDots(context, view, points, { colour, rim: themed("dot"), cover: 0.3, largest: 5 });
  return [legend(target.name, scale, target.words), viewport.element, plane.note && hint(plane.note)];
}

/** @type {(table: Table, inputs: Column[], target?: Column) => import("../ui/dom.js").Children} */
export function preview(table, inputs, target) {
  const [x, y] = inputs;
  if (!x || !target) return hint("Choose a target and an input to see the rows here.");
  if (y && !x.words && !y.words && areCoordinates([x, y], table.dataset.crs ?? undefined))
    return pointMap(table, [x, y], target);
  const range = span(x.range, 0.03);
  const plot = new Plot(
    `${target.name} against ${x.name}`,
    { ...x, range },
    { ...target, range: span(target.range, 0.05) },
    "tall",
  );
  plot.read = (place, step) => `${x.name} ${x.words?.[Math.round(place)] ?? precise(place, step, x.isTime)}`;
  allowZoom(
    plot.show({ dots: [x.values, target.values] }),
    () => range,
    () => {},
  );
  return plot.element;
}
