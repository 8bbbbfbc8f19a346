// Notes which lines of the changed files each test runs, from V8's own counters.
const { createHook, executionAsyncResource } = require("node:async_hooks");
const childProcess = require("node:child_process");
const { readFileSync } = require("node:fs");
const { Session } = require("node:inspector");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { emit, plan, projectPath } = require("./plan.cjs");

const sources = new Map(plan.traced.map((name) => [name, readFileSync(path.join(plan.root, name), "utf8")]));
const isAsWritten = new Map(); // by script; a loader may have compiled it, and then its offsets mean nothing

function linesRun(source, { scriptId, functions }) {
  if (!isAsWritten.has(scriptId)) isAsWritten.set(scriptId, functions[0].ranges[0].endOffset === source.length);
  const ran = new Uint8Array(source.length);
  // Outer ranges come first, so the inner ones overrule them.
  for (const { startOffset, endOffset, count } of functions.flatMap(({ ranges }) => ranges)) {
    if (isAsWritten.get(scriptId)) ran.fill(count ? 1 : 0, startOffset, endOffset);
    else if (count) ran.fill(1);
  }
  let start = 0;
  return source.split("\n").flatMap((line, index) => {
    const code = ran.subarray(start + line.length - line.trimStart().length, start + line.trimEnd().length);
    start += line.length + 1;
    return code.includes(1) ? [index + 1] : [];
  });
}

function nameOf(test) {
  const names = [];
  for (let level = test; level.parent; level = level.parent) names.unshift(level.name);
  return names.join(" > ").replaceAll(plan.top, "");
}

module.exports = function trace(file) {
  const session = new Session();
  const tests = new WeakSet();
  let test = "";
  let isPartial = false;

  function turnTo(next) {
    const lines = {};
    session.post("Profiler.takePreciseCoverage", (_, { result }) => {
      for (const script of result) {
        const name = /^(?:file:\/\/)?\//.test(script.url) || path.isAbsolute(script.url) ? projectPath(script.url) : "";
        if (sources.has(name)) lines[name] = [...(lines[name] ?? []), ...linesRun(sources.get(name), script)];
      }
    });
    emit("Trace", { test, file, lines, is_partial: isPartial });
    [test, isPartial] = [next, false];
  }

  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  createHook({
    init(_id, type, _trigger, resource) {
      if (type === "Test") tests.add(resource);
      isPartial ||= type === "PROCESSWRAP" || type === "WORKER";
    },
    before() {
      const resource = executionAsyncResource();
      if (tests.has(resource)) turnTo(`${file}::${nameOf(resource)}`);
    },
  }).enable();
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    childProcess[name] = new Proxy(childProcess[name], {
      apply(...call) {
        isPartial = true;
        return Reflect.apply(...call);
      },
    });
  }
  syncBuiltinESMExports();
  process.on("exit", () => turnTo(""));
};
