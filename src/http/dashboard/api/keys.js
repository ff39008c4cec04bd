// The API key, which is kept in this tab only.

import { button, fault, field, h, hint, part } from "../ui/dom.js";

/** @type {Promise<boolean> | undefined} */
let asking;

export const currentKey = () => sessionStorage.getItem("key");

/**
 * Whether a key was given. Requests that fail together share one dialog.
 * @param {string} [reason]
 */
export function askForKey(reason) {
  part("#key").hidden = false;
  asking ??= new Promise((resolve) => {
    const input = h("input", { type: "password", autocomplete: "off", required: true, pattern: " *[!-~][ -~]*" });
    const onclose = () => {
      const isGiven = dialog.returnValue === "given";
      if (isGiven) sessionStorage.setItem("key", input.value.trim());
      asking = undefined;
      dialog.remove();
      resolve(isGiven);
    };
    const submit = h("button", { className: "primary", value: "given" }, "Continue");
    const form = h(
      "form",
      { method: "dialog" },
      h("h2", { id: "key-title" }, "This server needs a key"),
      reason && fault(reason),
      field("API key", input),
      hint("It is kept in this tab only."),
      h(
        "div",
        { className: "row" },
        submit,
        button("Cancel", () => dialog.close()),
      ),
    );
    /** @type {HTMLDialogElement} */
    const dialog = h("dialog", { onclose }, form);
    dialog.setAttribute("aria-labelledby", "key-title");
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}

/** @param {() => void} onChange */
export function offerKeyChange(onChange) {
  const change = part("#key");
  change.hidden = !currentKey();
  change.onclick = async () => (await askForKey()) && onChange();
}
