import js from "@eslint/js";
import stylistic from "@stylistic/eslint-plugin";
import globals from "globals";

// Names and source are users' text, so nothing may hand a string to the HTML parser.
const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  js.configs.recommended,
  stylistic.configs.customize({
    quotes: "double", semi: true, braceStyle: "1tbs", arrowParens: true,
  }),
  {
    languageOptions: { globals: globals.browser },
    rules: {
      "@stylistic/max-len": ["error", 100],
      "@stylistic/list-style": "off",
      "eqeqeq": "error",
      "no-eval": "error",
      "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property }))],
      "no-shadow": "error",
      "prefer-const": "error",
    },
  },
];
