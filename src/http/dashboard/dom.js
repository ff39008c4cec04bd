// Building the page. Text only ever becomes text nodes, so a name that holds HTML stays a name.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);
export const hint = (...children) => h("p.hint", {}, children);
export const button = (text, onclick, kind = "") => h(`button${kind}`, { type: "button", onclick }, text);
export const field = (text, control) => h("label", {}, text, control);
export const tick = (text, control) => h("label.tick", {}, control, text);
export const link = (kind, item) => h("a", { href: `#/${kind}/${item.id}` }, nameOf(item));
export const nameOf = (item) => item.name ?? `Unnamed ${item.id.slice(-6)}`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const warnings = (reply) => (reply.warnings ?? []).map(({ detail }) => h("p.warning", {}, sentence(detail)));

/** `/kernel/terms/1/length_scale/0` is "the length scale 1 of term 2". */
function fieldInWords(pointer) {
  const [, term, rest] = pointer.match(/^(?:\/kernel(?:.*\/terms\/(\d+))?)?\/(.*)$/);
  return `the ${rest.replace(/\/(\d+)/, (_, index) => ` ${Number(index) + 1}`).replace(/[/_]/g, " ")}${term ? ` of term ${Number(term) + 1}` : ""}`;
}

/** The API's messages, with their pointers and backticks in plain words. */
export function sentence(text) {
  const plain = text.replace(/`(\/[^`\n]+)`/g, (_, pointer) => fieldInWords(pointer)).replace(/`([^`]*)`/g, "“$1”");
  return `${plain[0].toUpperCase()}${plain.slice(1)}.`;
}

/** `options` are pairs of a value and its text. */
export function select(options, value, properties = {}) {
  return h("select", properties, options.map(([key, text]) => h("option", { value: key, selected: key === value }, text)));
}

export function table(head, rows) {
  const cells = (tag, row) => h("tr", {}, row.map((cell) => h(tag, {}, typeof cell === "number" ? figure(cell) : cell)));
  return h("div.scroll", {}, h("table", {}, head && h("thead", {}, cells("th", head)), h("tbody", {}, rows.map((row) => cells("td", row)))));
}

export function figure(value) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e9)) return value.toExponential(2);
  return value.toLocaleString("en", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

export function heading(title, subtitle, action) {
  document.title = `${title} · kriged`;
  return h("div.title", {}, h("div", {}, h("h1", { tabIndex: -1 }, title), hint(subtitle)), action);
}
