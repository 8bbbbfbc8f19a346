// This is loaded into each process that may run jest's test files. It wraps jest-circus.
const Module = require("node:module");

const FLAG = `--require=${__filename}`;
const CIRCUS = /[\\/]jest-circus[\\/](?:build[\\/])?runner\.js$/;
const { _load: load } = Module;
let isMain = false;
let hasBegun = false;

// Once tests run here, a process that is started is theirs.
function begin(sandbox) {
  for (const flags of [process.execArgv, sandbox.process.execArgv]) {
    if (flags?.includes(FLAG)) flags.splice(flags.indexOf(FLAG), 1);
  }
  if (!hasBegun && !isMain) require("../process.cjs").limitLifetime();
  hasBegun = true;
  require("../files.cjs");
}

Module._load = function (request) {
  const loaded = load.apply(this, arguments);
  if (!CIRCUS.test(request)) return loaded;
  return (...given) => {
    begin(given[2].global);
    return require("./circus.cjs")(loaded.default ?? loaded, Module.createRequire(request), ...given);
  };
};

// jest starts its workers with this process's flags.
exports.enrol = () => {
  isMain = true;
  process.execArgv.push(FLAG);
};
