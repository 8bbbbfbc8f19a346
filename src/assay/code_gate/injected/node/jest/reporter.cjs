// Reports each test to Assay, from outside the sandbox in which the project's code runs.
const causeOf = require("../causes.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { FALSIFIED, brief, idOf } = require("../results.cjs");

function statusOf({ status, failing, falsified }) {
  if (status === "failed" || falsified) return "failed";
  if (status !== "passed") return "skipped";
  return failing ? "expected_failure" : "passed";
}

module.exports = class Reporter {
  #open = new Set();

  onRunStart() {
    emit("Entered", { file: "." });
  }

  onTestStart(test) {
    const file = projectPath(test.path);
    if (!this.#open.has(file)) emit("Entered", { file });
    this.#open.add(file);
  }

  onTestResult(test, { testResults, testExecError, failureMessage }) {
    const file = projectPath(test.path);
    for (const result of testResults) {
      const id = idOf(file, [...result.ancestorTitles, result.title]);
      const detail = result.falsified ? FALSIFIED : brief(result.failureMessages?.[0]);
      const cause = result.failureDetails?.[0]?.matcherResult ? "assertion" : causeOf(result.failureMessages?.[0]);
      emit("Result", { id, file, line: result.location?.line ?? 0, status: statusOf(result), detail, cause });
    }
    if (testExecError) {
      emit("Broken", { file, detail: brief(testExecError.message || testExecError.stack || failureMessage) });
    }
    if (this.#open.delete(file)) emit("Left", { file });
  }

  onRunComplete(_contexts, { runExecError }) {
    if (plan.learns_reach) require("./reach.cjs").ignoreReads(true);
    if (runExecError) emit("Broken", { file: ".", detail: brief(runExecError.message || runExecError.stack) });
    emit("Left", { file: "." });
  }
};
