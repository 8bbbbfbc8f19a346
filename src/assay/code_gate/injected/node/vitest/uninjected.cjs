// Runs a vitest that Assay cannot get into as its own command, and reports what its JSON reporter wrote.
const { spawnSync } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const causeOf = require("../causes.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { brief, idOf } = require("../results.cjs");

const REPLACED = /^(?:-[uw]|--update|--watch|--ui|--run|--(?:bail|outputFile[\w.]*)=.*)$/;
const TAKES_A_VALUE = /^--(?:bail|outputFile[\w.]*)$/;

function statusOf(status) {
  return ["passed", "failed"].includes(status) ? status : "skipped";
}

function report({ name, status, message, assertionResults: tests }) {
  const file = projectPath(name);
  if (plan.only && !plan.only.includes(file)) return;
  for (const test of tests) {
    const id = idOf(file, [...test.ancestorTitles, test.title].filter(Boolean));
    const [failure] = test.failureMessages ?? [];
    emit("Result", { id, file, status: statusOf(test.status), detail: brief(failure), cause: causeOf(failure) });
  }
  const isUnexplained = status === "failed" && !tests.some((test) => test.status === "failed");
  if (message || isUnexplained) emit("Broken", { file, detail: brief(message || "it failed outside any test") });
}

module.exports = (home, words, why) => {
  const output = path.join(__dirname, `report-${process.pid}.json`);
  const kept = words.filter((word, at) => !REPLACED.test(word) && ![word, words[at - 1]].some((one) => TAKES_A_VALUE.test(one)));
  const reporters = kept.some((word) => word.startsWith("--reporter")) ? [] : ["--reporter=default"];
  const flags = ["--run", ...reporters, "--reporter=json", `--outputFile.json=${output}`];
  const command = [...process.execArgv, path.join(home, "vitest.mjs"), ...kept, ...flags];
  process.exitCode = spawnSync(process.execPath, command, { stdio: "inherit" }).status ?? 1;
  if (!existsSync(output)) return;
  emit("NotInjected", { why });
  JSON.parse(readFileSync(output, "utf8")).testResults.forEach(report);
};
