// The part of the address after `#`: which page is open, and how its controls are set.

let [path, query, visit] = ["", new URLSearchParams(), new AbortController()];

/** Ends the page that was open, and reads which one is next. */
export function enter() {
  visit.abort();
  const [place, settings] = location.hash.slice(1).split("?");
  [path, query, visit] = [place, new URLSearchParams(settings), new AbortController()];
  const [, collection, id] = path.split("/");
  return { collection, id, signal: visit.signal };
}

/** It aborts when the present page is left. */
export const lifetime = () => visit.signal;

/** @param {() => void} release */
export const onLeaving = (release) => visit.signal.addEventListener("abort", release);

/** @param {string} name */
export const saved = (name) => query.get(name);

/** @type {(name: string, count: number) => number[] | undefined} */
export function savedNumbers(name, count) {
  const numbers = saved(name)?.split("_").map(Number).filter(Number.isFinite);
  return numbers?.length === count ? numbers : undefined;
}

/** @type {(name: string, value: string | number[]) => void} */
export function save(name, value) {
  if (value.length) query.set(name, [value].flat().join("_"));
  else query.delete(name);
  history.replaceState(null, "", `#${path}${query.size ? "?" : ""}${query}`);
}

/**
 * Sets a control from the address, and keeps the address in step with it.
 * @template {HTMLInputElement | HTMLSelectElement} Control
 * @param {string} name
 * @param {Control} control
 * @param {() => void} onChange
 */
export function remembered(name, control, onChange) {
  const value = saved(name);
  const box = control instanceof HTMLInputElement && control.type === "checkbox" ? control : undefined;
  if (value !== null && box) box.checked = value === "true";
  else if (value !== null) control.value = value;
  if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.selectedIndex = 0;
  control.addEventListener("change", () => {
    save(name, box ? String(box.checked) : control.value);
    onChange();
  });
  return control;
}
