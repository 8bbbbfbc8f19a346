// Notes what vitest's main process depends on. It compiles modules for the workers, whose own notes say who used them.
const path = require("node:path");
const state = require("../reach/notes.cjs");

const { suite } = state;
const FLAG = `--require=${path.join(__dirname, "worker.cjs")}`;
const serverOf = (project) => project.vite ?? project.server;

function around(holder, name, before, after) {
  const original = holder?.[name];
  if (!original) return;
  holder[name] = async function (...given) {
    before();
    try {
      return await original.apply(this, given);
    } finally {
      after();
    }
  };
}

let pauses = 0;
const pause = (step) => () => (suite.onlyCode = (pauses += step) > 0);
const ignore = (holder, name) => around(holder, name, pause(1), pause(-1));

function whyAllMustRun({ config, projects }) {
  const { enabled, thresholds } = config.coverage;
  if (enabled && Object.keys(thresholds ?? {}).some((key) => key !== "autoUpdate")) return "has coverage thresholds";
  if (config.shard) return "is split into shards";
  for (const { config: own } of projects) {
    const pool = own.poolOptions?.[own.pool] ?? {};
    if (own.typecheck?.enabled) return "checks types";
    if (own.browser?.enabled || !["forks", "threads"].includes(own.pool)) return "runs where Assay cannot watch";
    if ((pool.isolate ?? own.isolate) === false) return "shares modules between its files";
  }
  return "";
}

function preloadInWorkers({ config, projects }) {
  for (const project of projects) project.config.execArgv &&= [FLAG, ...project.config.execArgv];
  if (config.execArgv) return;
  for (const pool of ["forks", "threads"]) { // before vitest 4
    const options = ((config.poolOptions ??= {})[pool] ??= {});
    options.execArgv = [FLAG, ...(options.execArgv ?? [])];
  }
}

exports.lead = require("../reach/taps.cjs").lead;

exports.follow = (vitest) => {
  const why = whyAllMustRun(vitest);
  if (why) return suite.add("unknown", why);
  preloadInWorkers(vitest);
  for (const project of [vitest, ...vitest.projects]) {
    // A native bundler reads these.
    for (const file of serverOf(project).config.configFileDependencies) suite.add("read", path.resolve(file));
  }
  for (const project of vitest.projects) ignore(project, "globTestFiles");
  around(vitest, "initializeGlobalSetup", () => {}, () => {
    suite.isServing = true;
    for (const name of ["generateCoverage", "reportCoverage"]) ignore(vitest.coverageProvider, name);
  });
};

exports.finish = (graphs) => {
  const served = new Set(suite.all("served"));
  const imports = {};
  for (const [name, modules] of graphs.flatMap((graph) => [...graph.fileToModulesMap])) {
    const file = path.resolve(name);
    const imported = served.has(file) ? [...modules].flatMap((module) => [...module.importedModules]) : [];
    for (const other of imported) if (path.isAbsolute(other.file ?? "")) (imports[file] ??= []).push(path.resolve(other.file));
  }
  suite.send({ imports });
};
