import js from "@eslint/js";
import globals from "globals";

const vendored = { L: "readonly", uPlot: "readonly" };

export default [
  { ignores: ["**/vendor/"] },
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node, ...vendored } } },
];
