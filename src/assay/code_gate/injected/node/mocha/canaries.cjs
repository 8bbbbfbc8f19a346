// Runs the probe and the canaries for one run of mocha, for node:assert and for chai.
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { tryChai, watchChai } = require("../expect/chai.cjs");
const { isSource, place, testsReplace, textOf } = require("../expect/places.cjs");
const RiggingChecks = require("../expect/rigging.cjs");
const { emit, plan } = require("../plan.cjs");
const tap = require("../tap.cjs");

const { token } = plan;
const testCode = plan.frozen.filter((file) => /\.[cm]?[jt]sx?$/.test(file)).map(textOf).join("\n");
const usesChai = /["']chai(?:\/[\w.-]+)?["']/.test(testCode);
const requireInProject = createRequire(path.resolve("package.json"));

function fail() {
  throw Object.assign(new Error(token), { stack: token });
}

module.exports = class RiggingSearch {
  #Mocha;
  #rigging = new RiggingChecks("");
  #chais = new Map(); // a loader may give `require` and `import` a copy each
  #suite; // the canaries get a root of their own, which no filter, retry or reporter meets

  constructor(Mocha) {
    this.#Mocha = Mocha;
    this.#suite = new Mocha.Suite("", new Mocha.Context(), true);
    this.#suite.addTest(new Mocha.Test(token, fail));
    this.#rigging.watchAssert(testCode);
    try {
      if (usesChai) this.#watch(requireInProject("chai"));
    } catch {
      // It is absent, or an ES module that this Node cannot require.
    }
  }

  set test(id) {
    this.#rigging.test = id;
  }

  async importChai() {
    try {
      if (usesChai) this.#watch(await import(pathToFileURL(requireInProject.resolve("chai"))));
    } catch {
      // The tests will say that it is absent.
    }
  }

  // If the source wraps `it`, or adds a hook around every test, the canaries go through that too.
  followFiles(root) {
    for (const hook of ["beforeEach", "afterEach"]) {
      tap(root, hook, (...given) => isSource(place()) && this.#suite[hook](...given));
    }
    let stock;
    const { emit: announce } = root;
    root.emit = function (name, ...given) {
      const answer = announce.call(this, name, ...given);
      if (name === "pre-require") stock = { it: globalThis.it, test: globalThis.test }; // mocha sets them for each file
      return answer;
    };
    root.on("post-require", (globals) => {
      for (const name of ["it", "test"].filter((key) => stock[key] && globals[key] !== stock[key])) {
        const count = root.tests.length;
        try {
          if (!testsReplace(name)) globals[name](`${name} ${token}`, fail);
        } catch {
          // The project has put something else under that name.
        }
        for (const canary of root.tests.splice(count)) this.#suite.addTest(canary);
      }
    });
  }

  finish({ dryRun }, done) {
    for (const chai of this.#chais.values()) tryChai(this.#rigging, chai);
    this.#rigging.finish(undefined, globalThis);
    const runner = new this.#Mocha.Runner(this.#suite, dryRun && { dryRun });
    const report = (passed) => (test) => {
      // A setup file may wrap the globals, so those count only if they were sound on the trusted side.
      const [name, of] =
        test.title === token ? ["a mocha test", "runner"] : [`the global ${test.title.split(" ")[0]}()`, "assertion"];
      if (test.type === "test") emit("Canary", { name, of, passed });
    };
    runner.on("pass", report(true)).on("fail", report(false));
    runner.run(() => {
      runner.dispose?.();
      done();
    });
  }

  #watch(module) {
    const chai = module.Assertion ? module : module.default;
    if (this.#chais.has(chai.Assertion)) return;
    this.#chais.set(chai.Assertion, chai);
    watchChai(this.#rigging, chai);
  }
};
