// This is loaded into each process that may run jest's test files. It wraps jest-circus.
const { existsSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { plan } = require("../plan.cjs");

const reach = plan.learns_reach && require("./reach.cjs");
const FLAG = `--require=${__filename}`;
const MEASURED = `${__dirname}/measured`; // it exists if jest's coverage reads V8's counters
const CIRCUS = /[\\/]jest-circus[\\/](?:build[\\/])?runner\.js$/;
const { _load: load } = Module;
let isPrepared = false;

// Once tests run here, a process that is started is theirs.
function begin(sandbox) {
  for (const flags of [process.execArgv, sandbox.process.execArgv]) {
    if (flags?.includes(FLAG)) flags.splice(flags.indexOf(FLAG), 1);
  }
  require("../files.cjs");
}

// jest loads circus before a test file's `setupFiles`, and before it starts its own coverage.
function prepareCounters() {
  if (!isPrepared && plan.watch) require("./compiling.cjs")(existsSync(MEASURED));
  isPrepared = true;
}

Module._load = function (request) {
  const loadIt = () => load.apply(this, arguments);
  const loaded = reach ? reach.loadForSuite(request, loadIt) : loadIt();
  if (!CIRCUS.test(request)) return loaded;
  prepareCounters();
  if (reach) reach.ignoreReads(false);
  return (...given) => {
    begin(given[2].global);
    const run = () => require("./circus.cjs")(loaded.default ?? loaded, Module.createRequire(request), ...given);
    return reach ? reach.follow(given[4], given[3], run) : run();
  };
};

// jest starts its workers with this process's flags.
exports.enrol = () => {
  process.execArgv.push(FLAG);
};

exports.noteCoverage = ({ collectCoverage, coverageProvider }) => {
  if (collectCoverage && coverageProvider === "v8") writeFileSync(MEASURED, "");
};
