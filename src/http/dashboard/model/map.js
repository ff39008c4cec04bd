// A model of two inputs, or a slice of one with more, as a map with its controls.

import { cellOf } from "../data/table.js";
import { scaleControls } from "../map/legend.js";
import { planeOf } from "../map/plane.js";
import { Viewport } from "../map/viewport.js";
import { downloads } from "../ui/actions.js";
import { remembered, save, savedNumbers } from "../ui/address.js";
import { box, card, checkbox, field, fill, folded, h, hint, numberInput, row, tick } from "../ui/dom.js";
import { Mistake, optionalNumber } from "../ui/mistakes.js";
import { precise, roundStep } from "../ui/numbers.js";
import { Task } from "../ui/task.js";
import { heldControls } from "./held.js";
import { layerControls } from "./layers.js";
import { MapPicture } from "./map-picture.js";
import { maskControls } from "./mask.js";
import { suggestions } from "./suggestions.js";
import { centreOf } from "./surface.js";

/** @import { Cards } from "./page.js" */
/** @import { Subject } from "./subject.js" */

const [DOWNLOAD_CELLS, MOST_DOWNLOAD_CELLS, CANDIDATES] = [60000, 2.5e7, 2000];

/**
 * The same for every layer and view, with square cells on whole multiples of their size if the axes are alike.
 * @type {(map: MapPicture, size: HTMLInputElement, mask?: string) => import("./surface.js").Lattice}
 */
function downloadLattice(map, size, mask) {
  const [domain, { aspect, world }] = [map.domain(mask), map.viewport.plane];
  if (!aspect) return { box: domain, columns: 300, rows: 200 };
  const cell =
    optionalNumber(size) ??
    roundStep(Math.sqrt(((domain[2] - domain[0]) * (domain[3] - domain[1])) / DOWNLOAD_CELLS / 2));
  const [west, south] = [0, 1].map((side) => Math.max(Math.floor(domain[side] / cell), Math.ceil(world[side] / cell)));
  const [east, north] = [2, 3].map((side) => Math.min(Math.ceil(domain[side] / cell), Math.floor(world[side] / cell)));
  const [columns, rows] = [east - west, north - south];
  if (!(cell > 0 && columns > 0 && rows > 0)) throw new Mistake(size, "enter a size above zero that fits in the map");
  if (columns * rows > MOST_DOWNLOAD_CELLS) throw new Mistake(size, "cells this small would be over 25 million");
  return { box: [west * cell, south * cell, east * cell, north * cell], columns, rows };
}

/**
 * The exact answer at a place.
 * @type {(subject: Subject, map: MapPicture) => { element: HTMLElement, clear: () => void }}
 */
function picker(subject, { viewport, held }) {
  const answer = h("p", { className: "picked", role: "status" });
  const task = new Task({ isQuiet: true, result: answer });
  viewport.onPick = (x, y) =>
    task.run(async (ask) => {
      const { crs, axes, world } = viewport.plane;
      if (x < world[0] || y < world[1] || x > world[2] || y > world[3]) return;
      viewport.mark("picked", [[x, y]]);
      const records = [{ ...held.cells(), [axes[0].name]: cellOf(axes[0], x), [axes[1].name]: cellOf(axes[1], y) }];
      /** @type {Api.Estimates} */
      const { mean, sd, quantiles } = await ask(
        subject.request("predict", { at: { records, crs }, quantiles: [0.025, 0.975] }),
      );
      const [value, spread, low, high] = [mean, sd, ...quantiles].map(([number]) =>
        precise(number ?? NaN, (sd[0] ?? 0) / 30),
      );
      fill(
        answer,
        `At ${viewport.describe(x, y)}: `,
        h("strong", {}, value),
        ` ± ${spread}, and 95% between ${low} and ${high}.`,
      );
    });
  const clear = () => {
    viewport.mark("picked", []);
    fill(
      answer,
      h(
        "span",
        { className: "hint" },
        "Click or tap for a value and its uncertainty. Pale parts are far from any row.",
      ),
    );
  };
  return { element: box("", answer, task.element), clear };
}

/** @type {(subject: Subject, onPicture: () => void) => Cards} */
export function mapCards(subject, onPicture) {
  const plane = planeOf(subject.inputs.slice(0, 2), { crs: subject.crs, inDegrees: Boolean(subject.crs) });
  const viewport = new Viewport(plane, savedNumbers("view", 4));
  const held = heldControls(subject, plane.axes, () => {
    [picked, suggested].forEach(({ clear }) => clear());
    update();
  });
  const [layers, scale, mask, map] = [
    layerControls(subject, update),
    scaleControls(update),
    maskControls(update),
    new MapPicture(subject, viewport, held),
  ];
  const [contours, rows] = [remembered("contours", checkbox(), update), remembered("points", checkbox(true), update)];
  const [figure, size, picked] = [box("figure", map.key, viewport.element), numberInput(), picker(subject, map)];
  const maskId = () => mask.choice.value || undefined;
  const task = new Task({
    result: figure,
    controls: () => ({ "/at/grid/mask": mask.choice, "/thresholds": layers.threshold }),
  });

  // Ends that suit one layer would blank out another.
  layers.choice.addEventListener(
    "change",
    () => Object.entries(scale.controls).forEach(([name, control]) => save(name, (control.value = ""))),
    true,
  );

  function update() {
    task
      .run(async (ask) => {
        const settings = {
          layer: layers.read(),
          mask: maskId(),
          scale: scale.read(),
          hasContours: contours.checked,
          hasRows: rows.checked,
        };
        await map.update(settings, ask, () => figure.classList.remove("stale"));
      })
      .then(() => task.isBusy || onPicture());
  }
  viewport.onMove = () => {
    save("view", viewport.isAtHome ? [] : viewport.view.box.map((side) => Number(side.toPrecision(10))));
    if (!viewport.isAtHome && map.subject === subject)
      subject.fuller().then(
        (fuller) => map.useRows(fuller),
        () => {},
      );
    update();
  };

  /** @type {Parameters<typeof downloads>[1]} */
  function download(kind) {
    const layer = layers.read();
    const lattice = layer.isDrawn ? map.drawnLattice(maskId()) : downloadLattice(map, size, maskId());
    const more = kind === "contours" ? { contours: { levels: map.scale?.levels.map(({ value }) => value) } } : {};
    return {
      ...layer.request(map.at(lattice, maskId()), more),
      name: [subject.stem, layer.key, ...held.words()].join(" "),
    };
  }
  const suggested = suggestions(
    subject,
    () => {
      const lattice = map.lattice(maskId() ? map.domain(maskId()) : plane.box, CANDIDATES);
      /** @param {Api.Suggestions} found */
      const show = ({ index }) => {
        const places = index.map((cell) => centreOf(lattice, cell));
        viewport.mark("suggested", places, (rank) => String(rank + 1));
        return places.map(([x, y]) => viewport.describe(x, y));
      };
      return { at: map.at(lattice, maskId()), show };
    },
    () => viewport.mark("suggested", []),
  );

  viewport.ready.then(picked.clear);
  const unit = plane.note ? "metres" : `the units of ${plane.axes[0].name}`;
  const picture = card(
    subject.isSpatial ? "Map" : `${plane.axes[0].name} across, ${plane.axes[1].name} up`,
    row(layers.fields, tick("Contours", contours), tick("Rows", rows)),
    held.elements.length > 0 && row(held.elements),
    subject.isSpatial &&
      held.columns.some((column) => !subject.inputs.includes(column)) &&
      hint("A covariate is held at one value everywhere. To map its part too, fit with a raster of it."),
    figure,
    plane.note && hint(plane.note),
    picked.element,
    task.element,
    folded(
      "Mask, colours and cells",
      row(mask.fields),
      mask.task.element,
      row(scale.fields),
      plane.aspect !== undefined && row(field("Cell size of downloads", size, `In ${unit}; chosen if empty`)),
    ),
    downloads(["geotiff", "csv", "geojson", "contours", "png", "arrow", "json"], download, { "/at/grid/cell": size }),
  );
  return { picture, extras: [suggested.element] };
}
