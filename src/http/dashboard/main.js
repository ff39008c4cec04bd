// Routing. The address holds the view and its controls, so a link reopens both.

import { datasetView } from "./dataset.js";
import { fill, h, heading, hint, select, sentence } from "./dom.js";
import { home } from "./home.js";
import { modelView } from "./model.js";

/** Controls whose values live in the address. */
class State {
  #controls = {};

  constructor(path, query) {
    Object.assign(this, { path, query: new URLSearchParams(query) });
  }

  get(name) {
    const { type, checked, value } = this.#controls[name];
    return type === "checkbox" ? checked : type === "select-one" ? value : Number(value);
  }

  input(name, properties, onChange) {
    return this.#bind(name, h("input", properties), onChange);
  }

  select(name, options, onChange) {
    return this.#bind(name, select(options), onChange);
  }

  #bind(name, control, onChange) {
    const saved = this.query.get(name);
    if (saved !== null) Object.assign(control, control.type === "checkbox" ? { checked: saved === "true" } : { value: saved });
    if (control.selectedIndex < 0) control.selectedIndex = 0;
    control.onchange = () => {
      this.query.set(name, this.get(name));
      history.replaceState(null, "", `#${this.path}?${this.query}`);
      onChange();
    };
    return (this.#controls[name] = control);
  }
}

let latest;

async function route() {
  const turn = (latest = Symbol());
  const [path, query] = location.hash.slice(1).split("?");
  const [, collection, id] = path.split("/");
  const main = fill(document.querySelector("main"), hint("Loading…"));
  const view = collection === "models" ? modelView : collection === "datasets" ? datasetView : home;
  const content = await view(id, new State(path, query)).catch((problem) => [heading("This cannot be shown", ""), h("p.error", { role: "alert" }, sentence(problem.message))]);
  if (turn === latest) fill(main, content).querySelector("h1").focus();
}

addEventListener("hashchange", route);
route();
