// Where one command starts several runners, NODE_OPTIONS cannot hold the flags of `node --test`.
// So that process starts itself again with them.
const { spawnSync } = require("node:child_process");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { overlooked } = require("./plan.cjs");

module.exports = function relaunch(ownOption) {
  const options = process.env.NODE_OPTIONS.replaceAll(ownOption, "").trim();
  const given = `${process.execArgv.join(" ")} ${options}`;
  const flags = [
    `--require=${path.join(__dirname, "preload.cjs")}`,
    // Node wants a destination for every reporter once there are two.
    ...(/--test-reporter[= ]/.test(given) ? [] : ["--test-reporter=spec"]),
    ...(given.includes("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${pathToFileURL(path.join(__dirname, "reporter.cjs"))}`,
    "--test-reporter-destination=stdout",
  ];
  const words = [...process.execArgv, ...flags, ...process.argv.slice(1), ...overlooked(process.cwd(), [], true)];
  const env = { ...process.env, NODE_OPTIONS: options };
  process.exit(spawnSync(process.execPath, words, { env, stdio: "inherit" }).status ?? 1);
};
