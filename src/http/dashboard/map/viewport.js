// A Leaflet map of a plane: zoom and pan, axes, a readout, and a canvas that is painted for each view.

import { zoomButtons } from "../ui/actions.js";
import { lifetime, onLeaving } from "../ui/address.js";
import { box, darkTheme, fill, h } from "../ui/dom.js";
import { clamp, multiples, roundStep } from "../ui/numbers.js";
import { around } from "./plane.js";

/** @typedef {{ box: Api.Box, width: number, height: number }} View Its size is in CSS pixels. */

export class Viewport {
  /** @type {(context: CanvasRenderingContext2D, view: View) => void} */
  paint = () => {};
  /** @type {(x: number, y: number) => string} What to add to a place in the readout. */
  read = () => "";
  /** @type {(x: number, y: number) => void} After a click, a tap or Enter. */
  onPick = () => {};
  onMove = () => {};

  #frame = h("div", { className: "map", role: "application" });
  #axes = h("div", { className: "axes", ariaHidden: "true" });
  #readout = h("p", { className: "readout", role: "status" });
  #canvas = h("canvas");
  #map = L.map(this.#frame, {
    crs: L.CRS.Simple,
    zoomSnap: 0,
    maxZoom: 22,
    zoomControl: false,
    attributionControl: false,
    wheelPxPerZoomLevel: 30,
  });
  /** @type {Map<string, L.Layer>} */
  #layers = new Map();
  /** @type {number[]} Leaflet's units for each of the plane's. */
  #scale;
  #isAtHome = true;

  /**
   * @param {import("./plane.js").Plane} plane
   * @param {number[]} [start] A box to open at.
   */
  constructor(plane, start) {
    this.plane = plane;
    this.home = around(plane, 0.04);
    const [west, south, east, north] = this.home;
    const shape = plane.aspect ? ((east - west) * plane.aspect) / (north - south) : 1.5;
    this.#scale = [Math.min(shape, 1) / (east - west), Math.min(1 / shape, 1) / (north - south)];
    const zoom = zoomButtons(
      (steps) => this.#map.zoomIn(steps),
      () => this.#map.fitBounds(this.#bounds(this.home)),
    );
    const stage = box("stage", this.#frame, this.#axes, zoom);
    stage.style.aspectRatio = String(clamp(shape, 1, 3));
    this.element = box("", stage, this.#readout);
    /** It resolves once the map has a size. */
    this.ready = new Promise((resolve) => this.#follow(start, () => resolve(undefined)));
    this.#listen();
  }

  /** @param {string} text */
  set title(text) {
    this.#frame.ariaLabel = `${text}. Arrow keys pan, plus and minus zoom, and Enter reads the centre.`;
  }

  /** @returns {View} */
  get view() {
    const { x: width, y: height } = this.#map.getSize();
    const [[west, north], [east, south]] = [L.point(0, 0), L.point(width, height)].map((corner) =>
      this.#place(this.#map.containerPointToLatLng(corner)),
    );
    return { box: [west, south, east, north], width, height };
  }

  /** Whether the whole of the data is in view. */
  get isAtHome() {
    return this.#isAtHome;
  }

  repaint() {
    const { view } = this;
    if (!view.width) return;
    Object.assign(this.#canvas, { width: view.width * devicePixelRatio, height: view.height * devicePixelRatio });
    const context = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    this.paint(context, view);
    this.lay("view", this.#canvas, view.box);
  }

  /** @type {(name: "view" | "beneath", canvas: HTMLCanvasElement, box: Api.Box) => void} */
  lay(name, canvas, box) {
    // This overlay takes any element, and stretches it as the map moves.
    const element = /** @type {SVGElement} */ (/** @type {unknown} */ (canvas));
    this.#put(name, L.svgOverlay(element, this.#bounds(box), { zIndex: name === "view" ? 2 : 1 }));
  }

  /** @type {(name: string, places: number[][], label?: (index: number) => string) => void} */
  mark(name, places, label = () => "") {
    const markers = places.map(([x, y], index) => {
      const icon = L.divIcon({ html: h("span", {}, label(index)), className: `marker ${name}`, iconSize: [22, 22] });
      return L.marker(this.#position(x, y), { icon, interactive: false, keyboard: false });
    });
    this.#put(name, L.layerGroup(markers));
  }

  /** @type {(x: number, y: number) => string} */
  describe(x, y) {
    const {
      box: [west, south, east, north],
      width,
      height,
    } = this.view;
    return this.plane.describe(x, y, [(east - west) / width, (north - south) / height]);
  }

  /** @type {(name: string, layer: L.Layer) => void} */
  #put(name, layer) {
    this.#layers.get(name)?.remove();
    this.#layers.set(name, layer.addTo(this.#map));
  }

  /** @type {(x: number, y: number) => L.LatLng} */
  #position(x, y) {
    return L.latLng(256 * (y - this.home[1]) * this.#scale[1], 256 * (x - this.home[0]) * this.#scale[0]);
  }

  /** @type {(position: L.LatLng) => [number, number]} */
  #place({ lng, lat }) {
    return [this.home[0] + lng / 256 / this.#scale[0], this.home[1] + lat / 256 / this.#scale[1]];
  }

  /** @param {number[]} box */
  #bounds([west, south, east, north]) {
    return L.latLngBounds(this.#position(west, south), this.#position(east, north));
  }

  /** @type {(start: number[] | undefined, onSized: () => void) => void} */
  #follow(start, onSized) {
    const observer = new ResizeObserver(() => {
      if (!this.#frame.isConnected) return onLeaving(() => observer.disconnect());
      const whole = this.#isAtHome && (start ?? this.home);
      // Leaflet takes its size from the page when it first gets a view.
      if (!this.#layers.size) this.#map.setView([0, 0], 0, { animate: false });
      this.#map.invalidateSize({ animate: false });
      if (whole) this.#map.fitBounds(this.#bounds(whole), { animate: false });
      if (!this.#layers.size)
        this.#map
          .setMinZoom(-1)
          .on("moveend", () => this.#settle())
          .on("move", () => this.#label());
      start = undefined;
      this.#settle();
      onSized();
    });
    observer.observe(this.#frame);
    darkTheme.addEventListener("change", () => this.repaint(), { signal: lifetime() });
    onLeaving(() => {
      observer.disconnect();
      // An animation may still be running, and must find the map whole when it ends.
      this.#map.off("moveend");
      setTimeout(() => this.#map.remove(), 500);
    });
  }

  #settle() {
    this.#isAtHome = this.#map.getBounds().pad(0.01).contains(this.#bounds(this.home));
    this.repaint();
    this.#label();
    if (this.#frame.matches(":focus-visible")) this.#point(this.#map.getCenter());
    this.onMove();
  }

  #label() {
    const { box: sides, width, height } = this.view;
    const { label, axes, world } = this.plane;
    const ticks = [width / 110, height / 70].map((count, axis) => {
      const [low, high] = [sides[axis], sides[axis + 2]];
      const step = Math.max(roundStep((high - low) / count), axes[axis].words ? 1 : 0);
      return multiples([Math.max(low, world[axis]), Math.min(high, world[axis + 2])], step).map((value) => {
        const share = (value - low) / (high - low);
        const tick = h("span", { className: axis ? "y" : "x" }, label?.(value, step, axis));
        tick.style[axis ? "bottom" : "left"] = `${100 * share}%`;
        return label && share > (axis ? 30 / height : 45 / width) && share < 0.96 && tick;
      });
    });
    fill(this.#axes, ticks);
  }

  /** @param {L.LatLng} position */
  #point(position) {
    const [x, y] = this.#place(position);
    this.#readout.textContent = `${this.describe(x, y)}${this.read(x, y)}`;
  }

  #listen() {
    /** @param {L.LatLng} position */
    const pick = (position) => {
      this.#point(position);
      this.onPick(...this.#place(position));
    };
    this.#map.on("mousemove", ({ latlng }) => this.#point(latlng)).on("click", ({ latlng }) => pick(latlng));
    this.#frame.addEventListener("keydown", ({ key }) => key === "Enter" && pick(this.#map.getCenter()));
  }
}
