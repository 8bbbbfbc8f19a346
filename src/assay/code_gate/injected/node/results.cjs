// Puts the tests and errors of a runner in Assay's terms.
const { stripVTControlCharacters } = require("node:util");
const { emit, plan, projectPath } = require("./plan.cjs");

const FALSIFIED = "it did not run to its end, but something changed its result to passed";

const idOf = (file, names) => `${file}::${names.join(" > ").replaceAll(plan.top, "")}`;
const brief = (text = "") => stripVTControlCharacters(String(text)).replace(/\n\s+at [^]*/, "").trim().slice(0, 2000);

function reportLoaded(paths) {
  const files = paths.map((path) => projectPath(path)).filter((file) => !/^\.\.|node_modules\/|\0/.test(file));
  if (files.length) emit("Loaded", { files });
}

module.exports = { FALSIFIED, brief, idOf, reportLoaded };
