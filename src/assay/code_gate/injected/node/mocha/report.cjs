// Reports each test of one run of mocha to Assay, and tells the watcher which test is running.
const causeOf = require("../causes.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { brief, idOf } = require("../results.cjs");

const Watcher = plan.watch && require("../counting/watcher.cjs");
const testsIn = (suite) => [...suite.tests, ...suite.suites.flatMap(testsIn)];
const namesOf = (entry) => (entry.parent ? [...namesOf(entry.parent), entry.title] : []);
const fileOf = (entry) => (entry.file ? projectPath(entry.file) : entry.parent ? fileOf(entry.parent) : ".");
const idOfTest = (test) => idOf(fileOf(test), namesOf(test));
const describe = (error) => brief(error?.message ? `${error.name ?? "Error"}: ${error.message}` : error);

module.exports = class Report {
  static describe = describe;
  #declared = new Set(); // with those that `.only` leaves out
  #unreported = new Set(); // those that are to run
  #errors = new Map();
  #running; // a retry runs a clone, so this is the test as it was declared
  #watcher;
  #watchedFile;

  constructor(runner, isWanted, search) {
    const root = runner.suite;
    const declare = () => testsIn(root).forEach((test) => isWanted(test.file) && this.#declared.add(test));
    declare();
    root.prependListener("run", declare); // under `--delay`
    runner.on("start", () => {
      const isChosen = (test) => (runner._grep.test(test.fullTitle()) ? !runner._invert : runner._invert);
      this.#unreported = new Set(testsIn(root).filter(isChosen));
      const tests = [...this.#unreported].map((test) => ({ id: idOfTest(test), file: fileOf(test), status: "not_run" }));
      emit("Planned", { tests });
      for (const test of this.#declared) if (!this.#unreported.has(test)) this.#emit(test, "skipped");
    });
    runner.on("suite", (suite) => suite.parent && this.#turnTo(fileOf(suite)));
    runner.on("test", (test) => {
      if (this.#unreported.has(test)) this.#running = test;
      if (search) search.test = idOfTest(test);
      this.#turnTo(fileOf(test));
      if (test === this.#running) this.#watcher?.begin(idOfTest(test));
    });
    runner.on("fail", (runnable, error) => this.#failed(runnable, error));
    runner.on("test end", (test) => {
      if (search) search.test = "";
      this.#ended(test);
    });
  }

  finish() {
    this.#watcher?.finish(true);
    for (const test of this.#unreported) this.#emit(test, "not_run");
  }

  // All files share one process, and so one set of V8's counters. One watcher reads them at a time.
  #turnTo(file) {
    if (!Watcher || file === this.#watchedFile) return;
    this.#watcher?.finish(true);
    this.#watcher = new Watcher(file);
    this.#watchedFile = file;
  }

  #asDeclared(test) {
    return test.currentRetry?.() ? this.#running : test;
  }

  #ended(test) {
    const declared = this.#asDeclared(test);
    if (!this.#unreported.delete(declared)) return;
    this.#watcher?.end(idOfTest(declared));
    if (this.#errors.has(declared)) this.#emit(declared, "failed", this.#errors.get(declared));
    else this.#emit(declared, test.state === "passed" ? "passed" : "skipped");
  }

  #failed(runnable, error) {
    const test = runnable.type === "test" && this.#asDeclared(runnable);
    if (this.#unreported.has(test)) return void this.#errors.set(test, error);
    // After a hook fails, mocha passes over the rest of its suite in silence.
    const blocked = runnable.type === "hook" ? testsIn(runnable.parent).filter((one) => this.#unreported.has(one)) : [];
    for (const other of blocked) {
      this.#unreported.delete(other);
      this.#watcher?.end(idOfTest(other));
      if (other.isPending?.()) this.#emit(other, "skipped");
      else this.#emit(other, "failed", `${runnable.title}: ${describe(error)}`);
    }
    const isExplained = blocked.some((other) => !other.isPending?.());
    if (!isExplained) emit("Broken", { file: fileOf(runnable), detail: `${runnable.title}: ${describe(error)}` });
  }

  #emit(test, status, error) {
    const detail = status === "failed" ? describe(error) : "";
    const cause = error?.stack ? causeOf(`${detail}\n${error.stack}`) : "";
    emit("Result", { id: idOfTest(test), file: fileOf(test), status, detail, cause });
  }
};
