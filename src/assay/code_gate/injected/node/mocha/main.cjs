// Adjusts mocha's class, in its main process or in a worker of `--parallel`. The project's reporter stays as it is.
const { emit, overlooked, plan, projectPath } = require("../plan.cjs");
const { reportLoaded } = require("../results.cjs");
const RiggingSearch = require("./canaries.cjs");
const Report = require("./report.cjs");

const isWanted = (file) => plan.only?.includes(projectPath(file)) ?? true;

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

// mocha gives up at the first file that does not load. Here the other files still run.
class Session {
  hasBrokenFile = false;

  constructor(mocha, search) {
    this.mocha = mocha;
    this.search = search;
  }

  // Leaves only one file in mocha's list at a time. The caller loads it, and passes any error to what is yielded.
  *eachFile() {
    const { mocha } = this;
    const { files, suite: root } = mocha;
    if (plan.watch) require("../counting/counters.cjs").start();
    for (const file of files) {
      const counts = [root.suites.length, root.tests.length];
      mocha.files = [file];
      yield (error) => {
        [root.suites.length, root.tests.length] = counts;
        mocha.ui(mocha.options.ui); // an error in a `describe` leaves that block open
        if (!isWanted(file)) return;
        console.error(error);
        emit("Broken", { file: projectPath(file), detail: Report.describe(error) });
        this.hasBrokenFile = true;
      };
    }
    mocha.files = files;
  }

  follow(runner) {
    const { suite: root } = this.mocha;
    runner.on("start", () => {
      root.suites = root.suites.filter((suite) => isWanted(suite.file));
      root.tests = root.tests.filter((test) => isWanted(test.file));
      neverBail(root);
    });
    this.report = new Report(runner, isWanted, this.search);
  }

  // `outcome` is the number of failures, or a worker's record of the run.
  finish(outcome, done) {
    this.report?.finish();
    reportLoaded(Object.keys(require.cache));
    const total = this.hasBrokenFile && typeof outcome === "number" ? outcome + 1 : outcome;
    if (this.hasBrokenFile && this.mocha.isWorker) outcome.failureCount += 1;
    if (this.search) this.search.finish(this.mocha.options, () => done(total));
    else done(total);
  }
}

// The workers report their own tests, so this process keeps the environment that leads them here.
function leadWorkers(mocha, run, done) {
  mocha.files = mocha.files.filter(isWanted);
  mocha.options.bail = false;
  const runner = run.call(mocha, (failures) => {
    emit("Left", { file: "." });
    done?.(failures);
  });
  return runner.on("fail", (test, error) => {
    if (!test.type && error?.uncaught) emit("Broken", { file: ".", detail: Report.describe(error) });
  });
}

module.exports = function adjust(Mocha, arrive) {
  const { loadFiles, loadFilesAsync, run } = Mocha.prototype;
  const { run: runTests } = Mocha.Runner.prototype;
  // It starts before the files of `--require` load, since they may load the source.
  let earlySearch = plan.check_rigging && new RiggingSearch(Mocha);
  let session;

  function enter(mocha) {
    emit("Entered", { file: "." });
    if (!mocha.isWorker) mocha.files = [...mocha.files, ...overlooked(process.cwd(), mocha.files)];
  }

  // Returns nothing for a mocha that a test has made for its own ends.
  function sessionOf(mocha) {
    if (!session) {
      arrive();
      enter(mocha);
      require("../files.cjs");
      session = new Session(mocha, plan.check_rigging && (earlySearch || new RiggingSearch(Mocha)));
      earlySearch = undefined;
      if (session.search) session.search.followFiles(mocha.suite);
    }
    return session.mocha === mocha ? session : undefined;
  }

  Mocha.prototype.loadFiles = function (done) {
    if (!sessionOf(this)) return loadFiles.call(this, done);
    for (const fail of session.eachFile()) {
      try {
        loadFiles.call(this);
      } catch (error) {
        fail(error);
      }
    }
    return done?.();
  };

  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = async function (...given) {
      if (!sessionOf(this)) return loadFilesAsync.apply(this, given);
      if (session.search) await session.search.importChai();
      for (const fail of session.eachFile()) await loadFilesAsync.apply(this, given).catch(fail);
      return undefined;
    };
  }

  Mocha.prototype.run = function (done) {
    if (!session && this._runnerClass && this._runnerClass !== Mocha.Runner) {
      enter(this);
      return leadWorkers(this, run, done);
    }
    if (!sessionOf(this)) return run.call(this, done);
    return run.call(this, (outcome) =>
      session.finish(outcome, (total) => {
        session = undefined;
        emit("Left", { file: "." });
        done?.(total);
      }),
    );
  };

  Mocha.Runner.prototype.run = function (...given) {
    if (this.suite === session?.mocha.suite) session.follow(this);
    return runTests.apply(this, given);
  };
};
