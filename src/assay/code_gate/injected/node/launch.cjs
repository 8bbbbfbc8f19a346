// This is loaded into each node on the way to vitest, jest or mocha: package managers, wrappers, and the runner itself.
const { ChildProcess } = require("node:child_process");
const { realpathSync } = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { getEnvironmentData, isMainThread } = require("node:worker_threads");

const OPTION = `--require=${JSON.stringify(__filename.replaceAll(path.sep, "/"))}`;

const learnsReach = () => process.env.ASSAY_PLAN && require("./plan.cjs").plan.learns_reach;
if (isMainThread ? learnsReach() : getEnvironmentData("assay-reach")) require("./reach/taps.cjs");

const { spawn } = ChildProcess.prototype;
const { _load: load, runMain } = Module;

// A script, cross-env or .npmrc may set NODE_OPTIONS anew.
function spawnWithOption(options) {
  const given = options.envPairs?.find((pair) => pair.startsWith("NODE_OPTIONS="));
  if (given && !given.includes(OPTION)) options.envPairs[options.envPairs.indexOf(given)] += ` ${OPTION}`;
  const line = options.args?.indexOf("-c") + 1;
  if (line && /sh$/.test(options.file)) {
    options.args[line] = options.args[line].replace(/(?<![\w'"$])NODE_OPTIONS=/g, (name) => `${name}'${OPTION} '`);
  }
  return spawn.call(this, options);
}

function arrive() {
  const { restoreEnvironment } = require("./process.cjs");
  // What a script or Yarn added to the variable is the project's own.
  const options = process.env.NODE_OPTIONS?.replaceAll(OPTION, "").trim();
  restoreEnvironment();
  if (options) process.env.NODE_OPTIONS = options;
  ChildProcess.prototype.spawn = spawn;
}

// The class is exported before its module has run to its end.
const isMocha = (loaded) => typeof loaded === "function" && loaded.name === "Mocha" && loaded.prototype?.run;

function neverWatch(helpers) {
  const { runMocha } = helpers;
  helpers.runMocha = (mocha, options, ...rest) => runMocha(mocha, { ...options, watch: false }, ...rest);
}

function watch() {
  const { runner } = require("./plan.cjs").plan;
  const { goOnAfterFailures } = require("./process.cjs");
  const begin = () => {
    arrive();
    goOnAfterFailures();
  };
  if (runner === "javascript" && process.execArgv.includes("--test")) {
    goOnAfterFailures();
    require("./relaunch.cjs")(OPTION);
  }
  let awaitsMocha = ["mocha", "javascript"].includes(runner);
  ChildProcess.prototype.spawn = spawnWithOption;
  // Every way to start jest, react-scripts and Nx among them, has its core read the configuration.
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (request.includes("run-helpers") && loaded?.runMocha && process.env.ASSAY_PLAN) neverWatch(loaded);
    if (awaitsMocha && process.env.ASSAY_PLAN && isMocha(loaded)) {
      awaitsMocha = false;
      goOnAfterFailures();
      require("./mocha/main.cjs")(loaded, arrive);
    }
    const core = request === "jest-config" && /^.*[\\/]@jest[\\/]core[\\/]build[\\/]/.exec(parent?.filename);
    return core ? require("./jest/configure.cjs")(loaded, `${core[0]}index.js`, begin) : loaded;
  };
  Module.runMain = function (entry = process.argv[1]) {
    const real = /vitest(?:\.mjs)?$/.test(entry) ? realpathSync(entry) : "";
    const start = path.basename(real) === "vitest.mjs" && require("./vitest/main.cjs");
    if (!start || !start.runsTests(process.argv.slice(2))) return runMain.apply(this, arguments);
    Module._load = load;
    begin();
    return start(path.dirname(real), process.argv.slice(2));
  };
}

if (process.env.ASSAY_PLAN && isMainThread && !process.versions.bun) watch();
