// tests/acceptance/tools.sh installs these, and .ci/run puts them on NODE_PATH.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { files: ["src/**/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
];
