// Tells the work of the runner and its loaders from that of the project's code, by who is calling.
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { callingFiles } = require("../plan.cjs");

const OWN = path.dirname(__dirname);
const inPackage = (names) => new RegExp(String.raw`node_modules[\\/](?:${names.replaceAll("/", "[\\\\/]")})[\\/]`);
// These act for whoever calls them.
const GO_BETWEENS = inPackage("graceful-fs|write-file-atomic|esbuild|@swc/core");
// These compile one file at a time, and keep caches.
const LOADERS = inPackage("tsx|ts-node|ts-jest|@jest/transform|@babel/register|@swc-node|@swc/jest|esbuild-register");
const RUNNERS = inPackage("vite|vitest|vite-node|tinypool|jest-worker");

const isNode = (file) => file.startsWith("node:");

function callers() {
  try {
    return callingFiles().filter((file) => !file.startsWith(OWN));
  } catch {
    return ["unknown"]; // the test has frozen `Error`
  }
}

// Says whether Node is calling to load a module.
exports.isLoading = () => callers().find((file) => !/^node:(?:internal\/)?fs/.test(file))?.startsWith("node:internal/modules/");

// A test may call vite for its own ends, so the runner counts only outside the tests.
exports.isTool = (isInTest) => {
  const files = callers();
  const by = files.find((file) => !isNode(file) && !GO_BETWEENS.test(file));
  if (files.includes("node:internal/modules/esm/hooks") && isMainThread) return true; // it starts a loader's thread
  if (by === undefined) return !isInTest || !isMainThread;
  return LOADERS.test(by) || (!isInTest && RUNNERS.test(by));
};
