import { createRequire } from "node:module";

// The linters live with the other pinned programs, so the repository needs no package.json.
const peer = createRequire(new URL(".peers/node/", import.meta.url));
const globals = peer("globals");

export default [
  peer("@eslint/js").configs.recommended,
  { files: ["**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.cjs"], languageOptions: { globals: globals.node } },
];
