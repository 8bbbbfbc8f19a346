// Notes each file that this thread loads, reads, lists, looks for or writes, and whatever it starts out of sight.
// It is loaded before any other code, which may keep its own references to these functions.
const childProcess = require("node:child_process");
const { subscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const Module = require("node:module");
const { Socket } = require("node:net");
const { dirname, isAbsolute, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { getEnvironmentData, isMainThread } = require("node:worker_threads");
const tap = require("../tap.cjs");
const { isLoading, isTool } = require("./callers.cjs");
const state = require("./notes.cjs");

// These are taken now, since a test may mock them.
const { cwd } = process;
const { existsSync } = fs;
const INSTALLED = /[\\/]node_modules[\\/]/;
const NATIVE_READERS = /^NativeModule (sqlite|wasi)$/;
const WRITE_FLAGS = fs.constants.O_WRONLY | fs.constants.O_RDWR;

const opened = (flags) => (/[wa+]/.test(flags) || (typeof flags === "number" && flags & WRITE_FLAGS) ? "written" : "read");
const each = (names, kinds) => Object.fromEntries(names.split(" ").map((name) => [name, kinds]));
// Each function does these things to the paths that are its first arguments.
const USES = {
  ...each("readFile createReadStream openAsBlob", () => ["read"]),
  ...each("access exists stat lstat readlink realpath", () => ["sought"]),
  ...each("readdir opendir", (_, options) => [options?.recursive ? "searched" : "listed"]),
  ...each("appendFile createWriteStream rm rmdir truncate unlink writeFile", () => ["written"]),
  ...each("copyFile link symlink", () => ["read", "written"]),
  open: (_, flags) => [opened(flags)],
  mkdir: (folder) => [existsSync(folder) ? "sought" : "written"],
  rename: () => ["written", "written"],
  cp: () => ["searched", "written"],
};

function absolute(target) {
  const name = target?.href ? fileURLToPath(target.href) : Buffer.isBuffer(target) ? target.toString() : target;
  if (typeof name !== "string") return undefined;
  return isAbsolute(name) ? resolve(name) : resolve(cwd.call(process), name);
}

function noteCode(file) {
  const notes = state.current;
  if (notes.has("read", file)) return;
  notes.add("read", file);
  if (notes.onlyCode && !INSTALLED.test(file)) notes.write({ read: [file] }); // a wrapper may steer the runner
}

// Says whether the runner is resolving or compiling one of the project's modules.
const isForModules = (kind, file) => ["read", "sought"].includes(kind) && !INSTALLED.test(file) && !isLoading() && isTool(false);

function noteUse(kind, target) {
  const notes = state.current;
  const file = absolute(target);
  if (!file || notes.has(kind, file)) return;
  if (notes.onlyCode) {
    if (kind === "read" && isLoading()) noteCode(file);
  } else if (kind === "written") {
    notes.add(isTool(notes.file !== "") ? "cached" : kind, file);
  } else if (!notes.isServing || !isForModules(kind, file)) {
    notes.add(kind, file);
  } else if (kind === "read") {
    notes.add("served", file); // on behalf of some test, whose own notes name it
  }
}

function noteUnknown(why) {
  const notes = state.current;
  if (!notes.onlyCode && !isTool(notes.file !== "")) notes.add("unknown", why);
}

// A module that cannot be found may be there later.
function noteMissing(request, from) {
  if (typeof request !== "string" || !from || state.current.onlyCode) return;
  const isPath = /^(?:[./]|\w:)/.test(request);
  state.current.add("sought", isPath ? resolve(dirname(from), request) : join(cwd.call(process), "node_modules", request));
}

function tapFiles() {
  for (const [name, kindsOf] of Object.entries(USES)) {
    const action = (...given) => kindsOf(...given).forEach((kind, position) => noteUse(kind, given[position]));
    for (const holder of [fs[name], fs[`${name}Sync`]]) tap(holder, "native", action);
    for (const [holder, key] of [[fs, name], [fs, `${name}Sync`], [fs.promises, name]]) tap(holder, key, action);
  }
  for (const [holder, name] of [[fs, "glob"], [fs, "globSync"], [fs.promises, "glob"], [process, "loadEnvFile"]]) {
    tap(holder, name, () => noteUnknown(`calls ${name}`));
  }
}

function tapModules() {
  tap(Module.prototype, "load", noteCode);
  const { _resolveFilename: find } = Module;
  Module._resolveFilename = function (request, parent) {
    try {
      return find.apply(this, arguments);
    } catch (error) {
      noteMissing(request, parent?.filename);
      throw error;
    }
  };
}

function tapEscapes() {
  const starts = () => noteUnknown("starts a process");
  tap(childProcess.ChildProcess.prototype, "spawn", starts);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) tap(childProcess, name, starts);
  subscribe("worker_threads", () => noteUnknown("starts a worker"));
  tap(Socket.prototype, "connect", () => noteUnknown("opens a socket"));
  subscribe("udp.socket", () => noteUnknown("opens a socket"));
}

// Sends the notes of a test file that has run to its end.
function finish(notes) {
  const reader = process.moduleLoadList.map((name) => NATIVE_READERS.exec(name)?.[1]).find(Boolean);
  if (reader) notes.add("unknown", `may use node:${reader}`);
  notes.send({ is_complete: true });
}

// Says that this process is the runner's own, and that all it does from now on concerns the whole suite.
function lead() {
  state.suite.onlyCode = false;
  state.turnTo(state.suite);
  if (process.versions.pnp) state.suite.add("unknown", "finds its packages through Plug'n'Play");
  if (process.env.NODE_V8_COVERAGE || process.env.NYC_CONFIG) state.suite.add("unknown", "runs under a coverage tool");
  state.suite.add("read", process.execPath);
  process.on("exit", () => state.suite.send());
  return import("./probe.mjs");
}

// A thread may be ended at any time, so it sends each note at once.
function followParent({ file, onlyCode }) {
  state.turnTo(Object.assign(new state.Notes(file), { onlyCode }));
  state.current.send();
}

tapFiles();
tapModules();
tapEscapes();
Module.syncBuiltinESMExports();
if (isMainThread) state.turnTo(state.suite);
else followParent(getEnvironmentData("assay-reach") ?? {});

module.exports = { finish, lead, noteCode, noteMissing };
