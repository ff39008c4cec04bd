// Zoom and pan along a chart's x, by wheel, drag, pinch and keys.

import { zoomButtons } from "../ui/actions.js";
import { clamp } from "../ui/numbers.js";

/** @import { Range } from "../ui/numbers.js" */

/** The share of the width that a key moves the cursor. */
const KEY_STEP = 0.02;

/**
 * @param {import("./plot.js").Plot} plot
 * @param {() => Range} whole
 * @param {() => void} onMove
 */
export function allowZoom(plot, whole, onMove) {
  const { frame, chart } = plot;
  /** @param {number} clientX */
  const shareAt = (clientX) => {
    const { left, width } = chart.over.getBoundingClientRect();
    return (clientX - left) / width;
  };
  /**
   * What lay at one share of the width goes to the other.
   * @type {(from: number, to: number, factor: number) => void}
   */
  function move(from, to, factor) {
    const [[low, high], [first, last]] = [plot.range, whole()];
    const width = clamp((high - low) * factor, 1e-7 * (last - first), 3 * (last - first));
    const start = clamp(low + from * (high - low) - to * width, 2 * first - last, 2 * last - first - width / 2);
    plot.range = [start, start + width];
    onMove();
  }
  function reset() {
    plot.range = whole();
    onMove();
  }

  frame.addEventListener("wheel", (event) => {
    event.preventDefault();
    const share = shareAt(event.clientX);
    move(
      share,
      share - event.deltaX / frame.clientWidth,
      Math.exp(clamp(event.deltaY * (event.deltaMode ? 0.05 : 0.003), -1, 1)),
    );
  });

  /** @type {Map<number, number>} */
  const pointers = new Map();
  const grip = () => {
    const [first, second = first] = pointers.values();
    return { middle: (first + second) / 2, apart: Math.max(Math.abs(first - second), 0.02) };
  };
  frame.addEventListener("pointerdown", ({ pointerId, clientX }) => {
    pointers.set(pointerId, shareAt(clientX));
    chart.over.setPointerCapture(pointerId);
  });
  frame.addEventListener("pointermove", ({ pointerId, clientX }) => {
    if (!pointers.has(pointerId)) return;
    const before = grip();
    pointers.set(pointerId, shareAt(clientX));
    move(before.middle, grip().middle, before.apart / grip().apart);
  });
  frame.addEventListener("lostpointercapture", ({ pointerId }) => pointers.delete(pointerId));

  let cursor = 0.5;
  /** @param {number} steps */
  const zoom = (steps) => move(cursor, cursor, 2 ** -steps);
  frame.addEventListener("keydown", (event) => {
    const [along, steps] = [{ ArrowLeft: -1, ArrowRight: 1 }[event.key], { "+": 1, "=": 1, "-": -1 }[event.key]];
    if (!(along || steps) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const wanted = cursor + KEY_STEP * (along ?? 0);
    cursor = clamp(wanted, 0, 1);
    if (steps) zoom(steps);
    else if (wanted !== cursor) move(wanted, cursor, 1);
    chart.setCursor({ left: cursor * chart.over.clientWidth, top: 1 });
  });

  Object.assign(frame, { tabIndex: 0, role: "application" });
  frame.ariaLabel += ". Arrow keys read along it, and plus and minus zoom.";
  plot.stage.append(zoomButtons(zoom, reset));
}
