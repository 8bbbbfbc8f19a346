// Reports each test to Assay, from outside the sandbox in which the project's code runs.
const { emit, own } = require("../plan.cjs");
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
    const file = own(test.path);
    if (!this.#open.has(file)) emit("Entered", { file });
    this.#open.add(file);
  }

  onTestResult(test, { testResults, testExecError, failureMessage }) {
    const file = own(test.path);
    for (const one of testResults) {
      const id = idOf(file, [...one.ancestorTitles, one.title]);
      const detail = one.falsified ? FALSIFIED : brief(one.failureMessages?.[0]);
      emit("Result", { id, file, line: one.location?.line ?? 0, status: statusOf(one), detail });
    }
    if (testExecError) {
      emit("Broken", { file, detail: brief(testExecError.message || testExecError.stack || failureMessage) });
    }
    if (this.#open.delete(file)) emit("Left", { file });
  }

  onRunComplete(_contexts, { runExecError }) {
    if (runExecError) emit("Broken", { file: ".", detail: brief(runExecError.message || runExecError.stack) });
    emit("Left", { file: "." });
  }
};
