// Prepares the process of a runner.
const { statSync } = require("node:fs");
const { plan, projectPath, readFileSync } = require("./plan.cjs");

// A node that a test starts must not report as this one.
exports.restoreEnvironment = () => {
  for (const [name, value] of Object.entries(plan.environment)) {
    if (value === null) delete process.env[name];
    else if (name !== "PATH") process.env[name] = value;
  }
};

function hasReportedFailure(since) {
  const folder = projectPath(".") && `${projectPath(".")}/`;
  const lines = readFileSync(plan.events).subarray(since).toString().split("\n").slice(0, -1);
  const events = lines.map((line) => JSON.parse(line));
  return events.some(({ type, status, file }) => (type === "Broken" || status === "failed") && file.startsWith(folder));
}

// `&&` and package managers stop at the first runner that fails, and the tests of the others would go unseen.
// So a runner whose failure Assay already has exits with 0.
exports.goOnAfterFailures = () => {
  if (plan.runner !== "javascript") return;
  const since = statSync(plan.events).size;
  const forgive = () => {
    if (process.exitCode && hasReportedFailure(since)) process.exitCode = 0;
  };
  if (process.versions.bun) return void process.on("exit", forgive);
  const { emit } = process;
  process.emit = function (name, ...given) {
    const answer = emit.call(this, name, ...given);
    if (name === "exit") forgive(); // after the runner's own listeners, which may set the code
    return answer;
  };
};
