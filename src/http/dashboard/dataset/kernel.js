// The part of the form for those who would choose the kernel, the trend and the transform themselves.

import { box, button, checkbox, field, fill, folded, h, hint, numberInput, row, select, tick } from "../ui/dom.js";
import { optionalNumber } from "../ui/mistakes.js";

const LENGTHS = ["length_scale", "azimuth_deg"];
/** @type {Record<string, [text: string, parameters: string[]]>} */
const TERMS = {
  matern: ["Matérn", [...LENGTHS, "nu"]],
  exponential: ["Exponential", LENGTHS],
  squared_exponential: ["Squared exponential", LENGTHS],
  spherical: ["Spherical", LENGTHS],
  rational_quadratic: ["Rational quadratic", [...LENGTHS, "alpha"]],
  wendland: ["Wendland", LENGTHS],
  periodic: ["Periodic", ["length_scale", "period"]],
  linear: ["Linear", []],
  nugget: ["Nugget", []],
};
const NUMBERS = { variance: "Variance", length_scale: "Length", nu: "Smoothness ν", alpha: "Alpha", period: "Period" };
const TRENDS = [
  ["", "Automatic"],
  ["0", "Constant"],
  ["1", "Linear"],
  ["2", "Quadratic"],
];
const TRANSFORMS = [
  ["", "Automatic"],
  ["none", "None"],
  ["log", "Logarithm"],
  ["box_cox", "Box-Cox"],
  ["normal_score", "Normal score"],
];
const METHODS = [
  ["map", "REML with weak priors"],
  ["reml", "REML"],
  ["ml", "Maximum likelihood"],
  ["variogram", "Variogram"],
  ["mcmc", "MCMC"],
];

/** @param {() => void} onRemove */
function term(onRemove) {
  const type = select(Object.entries(TERMS).map(([name, [text]]) => [name, text]));
  /** @type {Record<string, HTMLInputElement>} */
  const inputs = {
    ...Object.fromEntries(Object.keys(NUMBERS).map((name) => [name, numberInput()])),
    azimuth_deg: checkbox(),
  };
  inputs.nu.value = "1.5";
  const fields = [
    ...Object.entries(NUMBERS).map(([name, text]) => field(text, inputs[name])),
    tick("Differs by direction", inputs.azimuth_deg),
  ];
  const taken = () => ["variance", ...TERMS[type.value][1]];
  const showTaken = () =>
    Object.keys(inputs).forEach((name, index) => (fields[index].hidden = !taken().includes(name)));
  type.onchange = showTaken;
  showTaken();
  /** @param {string} name `{}` asks for a fit of what would otherwise have a default. */
  const valueOf = (name) =>
    name === "azimuth_deg"
      ? inputs[name].checked
        ? {}
        : undefined
      : (optionalNumber(inputs[name]) ?? (name === "nu" ? {} : undefined));
  return {
    controls: { type, ...inputs },
    element: row(field("Term", type), fields, button("Remove", onRemove)),
    read: () => ({ type: type.value, ...Object.fromEntries(taken().map((name) => [name, valueOf(name)])) }),
  };
}

export function kernelSection() {
  /** @type {ReturnType<typeof term>[]} */
  const terms = [];
  const [trend, transform, method, noise, list] = [
    select(TRENDS),
    select(TRANSFORMS),
    select(METHODS),
    numberInput(),
    box(""),
  ];
  const showTerms = () =>
    fill(
      list,
      terms.map(({ element }) => element),
      hint(terms.length ? "A number that is left empty is fitted." : "With no term, one is chosen from the data."),
    );
  const add = button("Add a term", () => {
    const added = term(() => {
      terms.splice(terms.indexOf(added), 1);
      showTerms();
      add.focus();
    });
    terms.push(added);
    showTerms();
    added.controls.type.focus();
  });
  showTerms();
  const ofTerms = () =>
    terms.flatMap(({ controls }, index) =>
      Object.entries(controls).map(([name, control]) => [
        `/kernel${terms.length > 1 ? `/terms/${index}` : ""}/${name}`,
        control,
      ]),
    );
  return {
    element: folded(
      "Kernel, trend and transform",
      h("fieldset", {}, h("legend", {}, "Kernel"), list, row(add)),
      row(field("Trend", trend), field("Transform", transform)),
      row(field("Noise variance", noise, "Fitted if empty"), field("Method", method)),
    ),
    controls: () => ({
      "/mean": trend,
      "/transform": transform,
      "/fit": method,
      "/noise/variance": noise,
      ...Object.fromEntries(ofTerms()),
    }),
    read: () => ({
      kernel: terms.length > 1 ? { type: "sum", terms: terms.map((each) => each.read()) } : terms[0]?.read(),
      mean:
        trend.value === "0"
          ? { type: "constant" }
          : trend.value
            ? { type: "polynomial", degree: Number(trend.value) }
            : {},
      noise: { variance: optionalNumber(noise) },
      transform: transform.value ? { type: transform.value } : undefined,
      fit: { method: method.value },
    }),
  };
}
