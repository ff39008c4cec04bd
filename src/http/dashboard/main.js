// Routing. The address holds the page and its controls, so a link reopens both.

import { offerKeyChange } from "./api/keys.js";
import { datasetPage } from "./dataset/page.js";
import { modelPage } from "./model/page.js";
import { overviewPage } from "./overview/page.js";
import { enter } from "./ui/address.js";
import { button, fault, fill, h, heading, hint, part } from "./ui/dom.js";
import { explain } from "./ui/messages.js";

async function route() {
  const { collection, id, signal } = enter();
  const main = fill(part("main"), hint("Loading…"));
  const page = collection === "models" ? modelPage : collection === "datasets" ? datasetPage : overviewPage;
  const content = await page(id).catch((problem) => [
    heading("This cannot be shown"),
    fault(explain(problem)),
    h("p", {}, button("Try again", route)),
  ]);
  if (!signal.aborted) fill(main, content).querySelector("h1")?.focus();
}

offerKeyChange(route);
addEventListener("hashchange", route);
route();
