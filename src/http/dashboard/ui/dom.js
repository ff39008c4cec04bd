// Building the page. Text only ever becomes text nodes, so a name that holds HTML stays a name.

import { figure } from "./numbers.js";

/** @typedef {Node | string | number | false | null | undefined} Leaf What is not there is left out. */
/** @typedef {Leaf | Children[]} Children */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...Children} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), children);
}

/** @type {(children: Children) => (Node | string)[]} */
function nodes(children) {
  if (Array.isArray(children)) return children.flatMap(nodes);
  return typeof children === "number" ? [figure(children)] : children ? [children] : [];
}

/** @type {<E extends Element>(element: E, ...children: Children[]) => E} */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/**
 * Of `index.html`.
 * @param {string} selector
 */
export const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {(className: string, ...children: Children[]) => HTMLDivElement} */
export const box = (className, ...children) => h("div", { className }, children);

/** @type {(title: string, ...children: Children[]) => HTMLElement} */
export const card = (title, ...children) => h("section", { className: "card" }, h("h2", {}, title), children);

/** @type {(title: string, ...children: Children[]) => HTMLDetailsElement} */
export const folded = (title, ...children) => h("details", {}, h("summary", {}, title), children);

/** @param {...Children} children */
export const row = (...children) => box("row", children);

/** @param {...Children} children */
export const hint = (...children) => h("p", { className: "hint" }, children);

/** @param {string} text */
export const fault = (text) => h("p", { className: "error", role: "alert" }, text);

/** @type {(text: string, onclick: () => unknown, className?: string) => HTMLButtonElement} */
export const button = (text, onclick, className = "") => h("button", { type: "button", className, onclick }, text);

/** @type {(text: Children, control: HTMLElement, note?: string) => HTMLLabelElement} */
export const field = (text, control, note) => h("label", {}, text, control, note && h("small", {}, note));

/** @type {(text: string, control: HTMLElement) => HTMLLabelElement} */
export const tick = (text, control) => h("label", { className: "tick" }, control, text);

export const checkbox = (checked = false) => h("input", { type: "checkbox", checked });

export const numberInput = (value = "") => h("input", { type: "number", step: "any", value });

/** @type {(options: string[][], value?: string) => HTMLSelectElement} Each option is a value and its text. */
export const select = (options, value) =>
  h(
    "select",
    {},
    options.map(([key, text]) => h("option", { value: key, selected: key === value }, text)),
  );

/** @param {(file: File) => unknown} onFile */
export function filePicker(onFile) {
  const onchange = () => {
    const [file] = picker.files ?? [];
    // Otherwise choosing the same file again would be no change.
    picker.value = "";
    if (file) onFile(file);
  };
  const picker = h("input", { type: "file", onchange });
  return picker;
}

/** @param {Api.Stored} item */
export const nameOf = ({ name, id }) => name ?? `Unnamed ${id.slice(-6)}`;

/** @type {(collection: string, item: Api.Stored, text?: string) => HTMLAnchorElement} */
export const link = (collection, item, text = nameOf(item)) => h("a", { href: `#/${collection}/${item.id}` }, text);

/** @param {string} time */
export const when = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }).replaceAll(" ", "\u00a0");

/** @type {(head: string[], rows: Children[][]) => HTMLElement} */
export function table(head, rows) {
  const body = h(
    "tbody",
    {},
    rows.map((cells) =>
      h(
        "tr",
        {},
        cells.map((cell) => h("td", {}, cell)),
      ),
    ),
  );
  const top =
    head.length > 0 &&
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        head.map((text) => h("th", {}, text)),
      ),
    );
  return box("scroll", h("table", {}, top, body));
}

/** @type {(title: string, subtitle?: Children, action?: Children) => HTMLElement} */
export function heading(title, subtitle, action) {
  document.title = `${title} · kriged`;
  return box("title", box("", h("h1", { tabIndex: -1 }, title), hint(subtitle)), action);
}

/** @param {string} name Of a colour in the style sheet, which follows the system's theme. */
export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const darkTheme = matchMedia("(prefers-color-scheme: dark)");
