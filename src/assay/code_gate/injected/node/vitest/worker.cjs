// This is loaded first into each of vitest's workers. It notes what the worker's one test file reaches.
const path = require("node:path");
const vm = require("node:vm");
const { getEnvironmentData, setEnvironmentData } = require("node:worker_threads");
const state = require("../reach/notes.cjs");
const taps = require("../reach/taps.cjs");
const tap = require("../tap.cjs");

const notes = new state.Notes();

function follow() {
  const flag = process.execArgv.indexOf(`--require=${__filename}`);
  if (flag >= 0) process.execArgv.splice(flag, 1);
  setEnvironmentData("assay-vitest-worker", true);
  state.turnTo(notes);
  // vitest runs each module that vite has compiled in this way.
  tap(vm, "runInThisContext", (_code, { filename }) => {
    const file = filename.replace(/^mock:|\?.*/g, "");
    if (path.isAbsolute(file)) taps.noteCode(path.resolve(file));
  });
}

exports.begin = (file) => {
  if (notes.file) new state.Notes().write({ unknown: ["shares a worker between its files"] });
  notes.file = file;
  state.turnTo(notes);
};

exports.finish = () => taps.finish(notes);

// A thread that a test starts inherits this file.
if (!getEnvironmentData("assay-vitest-worker")) follow();
