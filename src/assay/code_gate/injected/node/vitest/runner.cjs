// Extends vitest's runner class. This runs in the tests' own worker.
const { rmSync, writeFileSync } = require("node:fs");
const { readerFor, tryChai, watchChai } = require("../expect/chai.cjs");
const { testsReplace } = require("../expect/places.cjs");
const RiggingChecks = require("../expect/rigging.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { idOf } = require("../results.cjs");
const { unfinishedMark } = require("./marks.cjs");

const { token } = plan;
const testsIn = (suite) => suite.tasks.flatMap((task) => (task.tasks ? testsIn(task) : [task]));
const namesOf = (task) => (task && !task.filepath ? [...namesOf(task.suite), task.name].filter(Boolean) : []);
const idOfTest = (test) => idOf(projectPath(test.file.filepath), namesOf(test));

// It is absent where the main process has found that every test must run.
const reach = require.cache?.[require.resolve("./worker.cjs")]?.exports;

require("../files.cjs");

function watch(rigging, vitest) {
  const { chai, expect } = vitest;
  rigging.watchExpect(expect, chai.Assertion.prototype, globalThis[Symbol.for("$$jest-matchers-object")], readerFor(chai));
  watchChai(rigging, chai, vitest);
  rigging.watchAssert();
}

function watcherFor(file, { config: { coverage }, workerState }) {
  const Watcher = require("../counting/watcher.cjs");
  require("../counting/scripts.cjs").findMapsWith((source) => {
    const modules = workerState?.evaluatedModules?.getModulesByFile(source.replaceAll("\\", "/")) ?? [];
    return [...modules].find(({ id, meta }) => meta?.sourceMap && !id.startsWith("mock:"))?.meta.sourceMap; // vitest 5
  });
  return new Watcher(file, { isMeasured: coverage?.enabled && coverage.provider !== "istanbul" });
}

// The canaries get a file of their own, which vitest's main process never hears of.
// So no hook, bail, retry or reporter meets them.
async function runCanaries(runner, vitest, tasks, real) {
  const fail = () => {
    throw Object.assign(new Error(token), { stack: token });
  };
  let id;
  const isReal = ([task]) => !id || !task.startsWith(id);
  const [file] = await tasks.startTests([`${real.filepath}.${token}`], {
    config: { ...runner.config, setupFiles: [], retry: 0, testNamePattern: undefined, includeTaskLocation: false },
    importFile() {
      vitest.test(token, fail);
      for (const name of ["test", "it"].filter((key) => runner.config.globals && globalThis[key] !== vitest[key])) {
        if (!testsReplace(name)) globalThis[name]?.(`${name} ${token}`, fail);
      }
    },
    onCollected: (files) => (id = files[0].id),
    // The queue of updates is shared with the real file.
    onTaskUpdate: (packs, events) => runner.onTaskUpdate(packs.filter(isReal), events?.filter(isReal)),
  });
  for (const test of testsIn(file).filter((task) => ["pass", "fail"].includes(task.result?.state))) {
    // A setup file may wrap the globals, so those count only if they were sound on the trusted side.
    const [name, of] =
      test.name === token ? ["a vitest test", "runner"] : [`the global ${test.name.split(" ")[0]}()`, "assertion"];
    emit("Canary", { name, of, passed: test.result.state === "pass" });
  }
}

module.exports = (Base, vitest, tasks) =>
  class extends Base {
    #rigging;
    #watcher;
    #returned = new WeakSet();
    #threw = new WeakSet();

    onBeforeCollect(paths) {
      reach?.begin(projectPath(paths[0]));
      this.#rigging = plan.check_rigging && new RiggingChecks(projectPath(paths[0]));
      if (this.#rigging) watch(this.#rigging, vitest);
      if (plan.watch) this.#watcher = watcherFor(projectPath(paths[0]), this);
      return super.onBeforeCollect?.(paths);
    }

    onBeforeRunTask(test) {
      if (["run", "queued"].includes(test.mode)) this.#watcher?.begin(idOfTest(test));
      return super.onBeforeRunTask?.(test);
    }

    async runTask(test) {
      this.#returned.delete(test);
      if (this.#rigging) this.#rigging.test = idOfTest(test);
      try {
        await (Base.getTestFn ?? tasks.getFn)(test)();
      } catch (error) {
        // Marked at once: a hook that tampers with the result can keep vitest from reaching onAfterRunTask.
        writeFileSync(unfinishedMark(test), "");
        this.#threw.add(test);
        if (error?.code === "VITEST_PENDING") this.#watcher?.end(idOfTest(test)); // it skipped itself
        throw error;
      }
      if (this.#threw.delete(test)) rmSync(unfinishedMark(test)); // a retry has passed
      this.#returned.add(test);
    }

    onAfterRunTask(test) {
      this.#watcher?.end(idOfTest(test));
      if (!this.#returned.has(test)) writeFileSync(unfinishedMark(test), "");
      if (this.#rigging) this.#rigging.test = "";
      return super.onAfterRunTask?.(test);
    }

    async onAfterRunFiles(files) {
      this.#watcher?.finish(true);
      if (this.#rigging) {
        tryChai(this.#rigging, vitest);
        this.#rigging.finish(vitest.expect, globalThis);
        await runCanaries(this, vitest, tasks, files[0]);
      }
      reach?.finish();
      return super.onAfterRunFiles?.(files);
    }
  };
