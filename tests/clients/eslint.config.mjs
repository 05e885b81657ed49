import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["host/server/ui/dist"] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ["host/market/site/*.js", "tests/workbench/*.mjs"], languageOptions: { globals: globals.browser } },
];
