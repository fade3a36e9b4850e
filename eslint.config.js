import js from "@eslint/js";

export default [
  { ignores: ["target", "**/dist"] },
  js.configs.recommended,
  // The type checker knows which globals there are.
  { rules: { "no-undef": "off" } },
  { files: ["**/probe.js"], languageOptions: { sourceType: "script" } },
];
