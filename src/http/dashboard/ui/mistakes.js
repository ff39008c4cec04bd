// Reading what was typed, and showing a fault at its control.

import { Problem } from "../api/client.js";
import { fault } from "./dom.js";

export class Mistake extends Problem {
  /**
   * @param {HTMLElement} control
   * @param {string} detail
   */
  constructor(control, detail) {
    super({ detail });
    this.control = control;
  }
}

/** @type {(input: HTMLInputElement) => number | undefined} */
export function optionalNumber(input) {
  if (input.validity.badInput) throw new Mistake(input, "this is not a number");
  return input.value === "" ? undefined : Number(input.value);
}

/** @param {HTMLInputElement} input */
export function requiredNumber(input) {
  const value = optionalNumber(input);
  if (value === undefined) throw new Mistake(input, "enter a number");
  return value;
}

/** @type {(input: HTMLInputElement, least: number, most: number) => number} */
export function wholeNumber(input, least, most) {
  const value = requiredNumber(input);
  if (Number.isInteger(value) && least <= value && value <= most) return value;
  throw new Mistake(input, `enter a whole number from ${least} to ${most.toLocaleString("en")}`);
}

/**
 * The control whose JSON pointer is nearest to that of a problem.
 * @type {(problem: Problem, controls: Record<string, HTMLElement>) => HTMLElement | undefined}
 */
export function controlOf(problem, controls) {
  if (problem instanceof Mistake) return problem.control;
  const [pointer] = problem.pointers;
  if (!pointer) return undefined;
  const known = Object.keys(controls).sort((a, b) => b.length - a.length);
  const found =
    known.find((own) => `${pointer}/`.startsWith(`${own}/`)) ?? known.findLast((own) => own.startsWith(`${pointer}/`));
  return found ? controls[found] : undefined;
}

let shown = 0;

/**
 * Gives a function that takes the message away again.
 * @type {(control: HTMLElement, text: string) => () => void}
 */
export function blame(control, text) {
  const message = Object.assign(fault(text), { id: `fault-${++shown}` });
  (control.closest(".row") ?? control).after(message);
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-describedby", message.id);
  control.ariaInvalid = "true";
  control.focus();
  return () => {
    message.remove();
    control.removeAttribute("aria-describedby");
    control.ariaInvalid = null;
  };
}
