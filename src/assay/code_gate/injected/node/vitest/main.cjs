// Starts vitest in its command's place, through its Node API: a flag would replace the project's own reporters.
const { accessSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { isSkipped, overlooked, plan, projectPath, skipsFiles } = require("../plan.cjs");
const Reporter = require("./reporter.cjs");

const reach = plan.learns_reach && require("./reach.cjs");
const leavesOut = plan.only || skipsFiles;
const NODE_POOLS = ["forks", "threads", "vmForks", "vmThreads"];
const urlOf = (...parts) => pathToFileURL(path.join(...parts)).href;

// Returns the module that has `startTests`, which is a package of its own until vitest 5.
function tasksModule(home) {
  const { dependencies } = require(path.join(home, "package.json"));
  if (!dependencies?.["@vitest/runner"]) return path.join(home, "dist/browser.js");
  const manifest = createRequire(path.join(home, "vitest.mjs")).resolve("@vitest/runner/package.json");
  return path.join(path.dirname(manifest), "dist/index.js");
}

// The runner class must extend that of the very vitest which is running.
function writeRunner(home) {
  const file = path.join(__dirname, `runner-${process.pid}.mjs`);
  const quoted = (...parts) => JSON.stringify(urlOf(...parts));
  accessSync(tasksModule(home));
  const lines = [
    `import * as vitest from ${quoted(home, "dist/index.js")};`,
    `import * as tasks from ${quoted(tasksModule(home))};`,
    'import { createRequire } from "node:module";',
    `const Base = vitest.TestRunner ?? (await import(${quoted(home, "dist/runners.js")})).VitestTestRunner;`,
    `export default createRequire(${quoted(file)})("./runner.cjs")(Base, vitest, tasks);`,
  ];
  writeFileSync(file, lines.join("\n"));
  return file;
}

function keepOnly(project) {
  const glob = project.globTestFiles.bind(project);
  const keep = (files) => files.filter((file) => (plan.only?.includes(projectPath(file)) ?? true) && !isSkipped(file));
  const withOverlooked = (files) => [...files, ...overlooked(project.config.root, files)];
  project.globTestFiles = async (...filters) => {
    const matched = await glob(...filters);
    if (Array.isArray(matched)) return withOverlooked(keep(matched));
    const kept = Object.fromEntries(Object.entries(matched).map(([kind, files]) => [kind, keep(files)]));
    return { ...kept, testFiles: withOverlooked(kept.testFiles) };
  };
}

function adjust(vitest, home) {
  const { coverage } = vitest.config;
  coverage.reportsDirectory = path.join(path.dirname(plan.events), `coverage-${process.pid}`);
  if (coverage.thresholds) coverage.thresholds.autoUpdate = false;
  if (reach) reach.follow(vitest);
  if (leavesOut) [coverage.enabled, vitest.config.passWithNoTests] = [false, true];
  for (const { config } of [vitest, ...vitest.projects]) {
    config.bail = 0;
    config.snapshotOptions.updateSnapshot = "none";
  }
  const runner = writeRunner(home);
  for (const project of vitest.projects) {
    const { config } = project;
    if (leavesOut) keepOnly(project);
    if (!config.runner && !config.browser?.enabled && NODE_POOLS.includes(config.pool)) config.runner = runner;
  }
}

// Returns vitest with Assay's code in it, and the filters of its command.
async function prepare(home, words) {
  if (reach) await reach.lead();
  const { createVitest, parseCLI } = await import(urlOf(home, "dist/node.js"));
  const { filter: asked, options } = parseCLI(["vitest", ...words]);
  const filter = plan.anywhere ? [] : asked;
  // As the command itself does.
  Object.assign(process.env, { TEST: "true", VITEST: "true", NODE_ENV: process.env.NODE_ENV ?? "test" });
  const { exclude, ...rest } = options;
  if (exclude) rest.cliExclude = [exclude].flat();
  if (filter.some((word) => word.includes(":"))) rest.includeTaskLocation ??= true;

  const once = { run: true, watch: false, ui: false, open: false, cache: false };
  const vitest = await createVitest("test", { ...rest, ...once });
  try {
    adjust(vitest, home);
    if (!Array.isArray(vitest.reporters)) throw new Error("it has no list of reporters");
  } catch (error) {
    await vitest.close();
    throw error;
  }
  return { vitest, filter };
}

async function run(home, words) {
  const { version } = require(path.join(home, "package.json"));
  const runUninjected = (why) => require("./uninjected.cjs")(home, words, why);
  if (/^(?:0|1\.[0-5])\./.test(version)) return runUninjected(`it needs vitest 1.6 or later, and this is ${version}`);
  const { vitest, filter, error } = await prepare(home, words).catch((error) => ({ error }));
  if (!vitest) return runUninjected(`Assay could not get into vitest ${version}: ${error?.message}`);
  const reporter = new Reporter(vitest);
  vitest.reporters.push(reporter);
  try {
    await vitest.start(filter);
  } catch (error) {
    const foundNone = error?.code === "VITEST_FILES_NOT_FOUND";
    if (!(foundNone && skipsFiles)) process.exitCode = 1;
    if (!foundNone) reporter.crashed(error);
  }
  reporter.finish();
  return vitest.exit();
}

module.exports = (home, words) =>
  run(home, words).catch((error) => {
    console.error(error);
    process.exit(1);
  });

module.exports.runsTests = (words) =>
  !["bench", "init", "list", "typecheck"].includes(words[0]) &&
  !words.some((word) => /^(?:-[hv]|--help|--version|--clearCache|--merge-?[rR]eports.*)$/.test(word));
