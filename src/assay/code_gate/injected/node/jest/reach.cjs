// Notes what each of jest's test files reaches. What a process keeps from one file to the next is the whole suite's.
const { isAbsolute } = require("node:path");
const { projectPath } = require("../plan.cjs");
const state = require("../reach/notes.cjs");
const taps = require("../reach/taps.cjs");

const { suite } = state;
const TYPES_OF_JAVASCRIPT = /[\\/]typescript[\\/]lib[\\/]lib\..*d\.ts$/;
const KINDS = ["read", "sought", "listed", "searched", "written", "cached", "unknown"];
let readForSettings = 0; // ts-node checks the types of a jest.config.ts

exports.lead = taps.lead;

exports.afterSettings = ({ collectCoverage, coverageThreshold, shard }) => {
  if (collectCoverage && Object.keys(coverageThreshold ?? {}).length) suite.add("unknown", "has coverage thresholds");
  if (shard) suite.add("unknown", "is split into shards");
  readForSettings = suite.all("read").length;
  exports.ignoreReads(true);
};

// jest reads every file when it searches for tests, and again when it reports coverage.
exports.ignoreReads = (isIgnored) => (suite.onlyCode = isIgnored);

// Node's own `require` works outside the sandbox, and its cache outlives the test file.
exports.loadForSuite = (request, load) => {
  const { current } = state;
  if (isAbsolute(request) && request.endsWith(".node")) current.add("read", request);
  state.current = suite;
  try {
    return load();
  } finally {
    state.current = current;
  }
};

// jest compiles a module once for all test files, so whatever else a transformer reads is the suite's.
function followTransformer(transformer, notes, compiling, modules) {
  let depth = 0;
  const turn = (step) => {
    depth += step;
    if ([notes, compiling].includes(state.current)) state.current = depth ? compiling : notes;
  };
  for (const name of ["transform", "transformAsync"].filter((key) => transformer[key])) {
    const original = transformer[name];
    transformer[name] = function (...given) {
      let result;
      modules.add(given[0]);
      turn(1);
      try {
        return (result = original.apply(this, given));
      } finally {
        if (result?.then) result.then(() => turn(-1), () => turn(-1));
        else turn(-1);
      }
    };
  }
}

// The resolver is shared between test files, and newer ones are native.
function followResolver(resolver) {
  const original = resolver.resolveModule;
  if (Object.hasOwn(resolver, "resolveModule")) return;
  resolver.resolveModule = function (from, request) {
    try {
      return original.apply(this, arguments);
    } catch (error) {
      taps.noteMissing(request, from);
      throw error;
    }
  };
}

exports.follow = async (path, runtime, run) => {
  const file = projectPath(path);
  const { _cacheFS: sources, _resolver: resolver, _scriptTransformer: transformer } = runtime;
  if (!sources || !resolver || !transformer) return run(); // with no notes, the file always runs
  const notes = new state.Notes(file);
  const compiling = new state.Notes(file);
  const modules = new Set(sources.keys());
  followTransformer(transformer, notes, compiling, modules);
  followResolver(resolver);
  suite.add("started", path);
  state.turnTo(notes);
  try {
    return await run();
  } finally {
    state.turnTo(suite);
    for (const source of sources.keys()) modules.add(source);
    for (const module of modules) notes.add("read", module);
    for (const kind of KINDS) {
      for (const value of compiling.all(kind)) if (!modules.has(value)) suite.add(kind, value);
    }
    // A type checker works from every file, and ts-jest's takes some of them from `sources`.
    if ([...compiling.all("read"), ...suite.all("read").slice(readForSettings)].some((name) => TYPES_OF_JAVASCRIPT.test(name))) suite.add("unknown", "checks types");
    taps.finish(notes);
    suite.send();
  }
};
