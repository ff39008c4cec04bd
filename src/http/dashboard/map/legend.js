// The bar that explains a map's colours, and the controls that set them.

import { remembered } from "../ui/address.js";
import { box, field, h, numberInput, select } from "../ui/dom.js";
import { Mistake, optionalNumber } from "../ui/mistakes.js";
import { evenly, precise } from "../ui/numbers.js";

/** @import { Scale, Spacing } from "./colours.js" */

const SPACINGS = [
  ["", "Automatic"],
  ["linear", "Linear"],
  ["root", "Square root"],
  ["log", "Logarithmic"],
  ["signed", "Around zero"],
];

/** @type {(title: string, scale: Scale, words?: string[]) => HTMLElement} */
export function legend(title, scale, words) {
  const bar = box("bar");
  bar.style.background = `linear-gradient(to right, ${evenly([0, 1], 33)
    .map((at) => scale.css(at))
    .join()})`;
  const levels = words?.map((text, value) => ({ value, text })) ?? scale.levels;
  const ticks = levels.map(({ value, text }) => {
    const tick = h("span", {}, text);
    tick.style.left = `${100 * scale.position(value)}%`;
    return tick;
  });
  const [low, high] = scale.range.map((end) =>
    precise(end, scale.spacing === "log" ? end / 30 : (scale.range[1] - scale.range[0]) / 100),
  );
  const spacing = { linear: "", signed: ", white at zero", root: ", by square roots", log: ", by logarithms" }[
    scale.spacing
  ];
  const ends = !words && h("span", { className: "hint" }, ` ${low} to ${high}${spacing}`);
  const isCrowded = levels.reduce((letters, { text }) => letters + text.length + 2, 0) > 44;
  return box(
    "legend",
    h("p", {}, h("strong", {}, title), ends),
    bar,
    box(isCrowded ? "levels crowded" : "levels", ticks),
  );
}

/** @param {() => void} onChange */
export function scaleControls(onChange) {
  const spacing = remembered("scale", select(SPACINGS), onChange);
  const [least, most] = ["from", "to"].map((name) => remembered(name, numberInput(), onChange));
  function read() {
    const [low, high] = [least, most].map(optionalNumber);
    if (low !== undefined && high !== undefined && low >= high)
      throw new Mistake(most, "the scale must end above its start");
    const faulty = spacing.value === "log" && [least, most].find(({ value }) => value !== "" && Number(value) <= 0);
    if (faulty) throw new Mistake(faulty, "a logarithmic scale has only values above zero");
    return { low, high, spacing: /** @type {Spacing} */ (spacing.value) || undefined };
  }
  const fields = [field("Colour scale", spacing), field("From", least), field("To", most)];
  return { fields, read, controls: { scale: spacing, from: least, to: most } };
}
