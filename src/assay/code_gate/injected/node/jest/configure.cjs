// Adjusts the configuration that jest has read.
// A project's own settings stay as they are where possible, since they are part of the key of its transform cache.
const path = require("node:path");
const { isSkipped, overlooked, plan, projectPath, skipsFiles } = require("../plan.cjs");

const reach = plan.learns_reach && require("./reach.cjs");
const leavesOut = plan.only || skipsFiles;
const scratch = path.dirname(plan.events);

function keepOnly({ SearchSource }) {
  const { getTestPaths } = SearchSource.prototype;
  SearchSource.prototype.getTestPaths = async function (...given) {
    const search = await getTestPaths.apply(this, given);
    if (reach) reach.ignoreReads(false);
    const tests = search.tests.filter(({ path: file }) => (plan.only?.includes(projectPath(file)) ?? true) && !isSkipped(file));
    const context = this._context;
    const more = overlooked(context.config.rootDir, tests.map((test) => test.path));
    return { ...search, tests: [...tests, ...more.map((file) => ({ context, path: file }))] };
  };
}

function cachingElsewhere(config) {
  const isCopy = plan.top !== plan.original_top;
  if (!isCopy && !config.cacheDirectory.startsWith(plan.top + path.sep)) return config;
  return Object.freeze({ ...config, cacheDirectory: path.join(plan.cache ?? scratch, "jest") });
}

module.exports = (jestConfig, core, arrive) => ({
  ...jestConfig,
  async readConfigs(argv, ...rest) {
    arrive();
    require("./worker.cjs").enrol();
    if (reach) await reach.lead();
    if (leavesOut || reach) keepOnly(require(core));
    const read = await jestConfig.readConfigs({ ...argv, watch: false, watchAll: false }, ...rest);
    if (reach) reach.afterSettings(read.globalConfig);
    const globalConfig = Object.freeze({
      ...read.globalConfig,
      ...(leavesOut && { collectCoverage: false, passWithNoTests: true }),
      bail: 0,
      coverageDirectory: path.join(scratch, `coverage-${process.pid}`),
      reporters: [...(read.globalConfig.reporters ?? [["default", {}]]), [path.join(__dirname, "reporter.cjs"), {}]],
      updateSnapshot: "none",
    });
    require("./worker.cjs").noteCoverage(globalConfig);
    return { ...read, globalConfig, configs: read.configs.map(cachingElsewhere) };
  },
});
