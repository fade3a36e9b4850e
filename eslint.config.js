import js from "@eslint/js";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  // The type checker knows which globals there are.
  { rules: { "no-undef": "off" } },
  { files: ["**/probe.js"], languageOptions: { sourceType: "script" } },
];
