// This is loaded before each test file. It notes whether the file ran to its end, and adds the canaries.
const { executionAsyncResource } = require("node:async_hooks");
const { readFileSync } = require("node:fs");
const { getEnvironmentData, isMainThread } = require("node:worker_threads");

const later = setImmediate; // taken now: a test may mock the timers

function watch() {
  const { caller, emit, isSkipped, plan, projectPath } = require("./plan.cjs");
  const { restoreEnvironment } = require("./process.cjs");
  const { followTests, onFirstTest } = require("./lifecycle.cjs");
  const entry = process.argv[1];
  const file = projectPath(entry);
  if ((plan.only && !plan.only.includes(file)) || isSkipped(entry)) process.exit(0);

  restoreEnvironment();
  const injected = process.execArgv.findIndex((flag) => flag.includes(__filename));
  if (injected >= 0) process.execArgv.splice(injected, 1);

  require("./reach/node.cjs").inTestFile(entry);
  require("./files.cjs");
  if (plan.traced.length) require("./tracing.cjs")(file);
  if (plan.watch) {
    const watcher = new (require("./counting/watcher.cjs"))(file);
    followTests(file, watcher);
    process.on("exit", () => watcher.finish(true));
  }
  const examineAssertions = plan.check_rigging ? require("./assertions.cjs")(entry) : () => {};
  emit("Entered", { file });
  let drained = false;
  let declaresTests = false;
  process.on("beforeExit", () => (drained = true));
  process.on("exit", () => {
    // A test file may end its own process, and so may the runner. Anything else has cut the run short.
    const by = caller()?.file;
    const forced = by === undefined && new Error().stack.includes("node:internal/test_runner/");
    if (!drained && !forced && !plan.frozen.includes(by) && by !== file) return;
    examineAssertions();
    emit("Left", { file, is_a_test: true });
  });
  process.on("uncaughtExceptionMonitor", (error) => {
    // A plain script fails only by throwing, so a handler that it did not ask for must not hide that.
    if (declaresTests || readFileSync(entry, "utf8").includes("uncaughtException")) return;
    emit("Broken", { file, detail: String(error).slice(0, 2000) });
  });
  onFirstTest(() => {
    declaresTests = true;
    // By the next turn of the event loop the file has declared its tests, so the canaries queue behind them.
    if (plan.check_rigging) later(() => addCanaries(plan.token));
  });
}

// `todo` keeps their failure out of the exit code; the reporter still sees it.
function addCanaries(token) {
  const runner = require("node:test");
  runner.describe(token, () => {
    // The file's own hooks may count their calls.
    Object.assign(executionAsyncResource().hooks ?? {}, { beforeEach: [], afterEach: [] });
    for (const declare of ["test", "it"]) {
      runner[declare](`${declare} ${token}`, { todo: true }, () => {
        throw new (require("node:assert").AssertionError)({ message: token });
      });
    }
  });
}

if (!isMainThread) {
  if (getEnvironmentData("assay-reach")) require("./reach/taps.cjs");
} else if (process.env.ASSAY_PLAN && process.env.NODE_TEST_CONTEXT) {
  watch();
} else if (process.env.ASSAY_PLAN) {
  const reach = require("./reach/node.cjs"); // in any other step of the command, it notes the project's code that is loaded
  if (process.execArgv.includes("--test")) reach.inRunner();
}
