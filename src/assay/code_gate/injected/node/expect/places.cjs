// Finds which of the project's files is calling, and whether that is a test or the source.
const { readFileSync } = require("node:fs");
const path = require("node:path");
const { plan, projectPath } = require("../plan.cjs");

const FRAME = /^\s+at (?:async )?(?:.*? \()?((?:file:|\/|\w:[\\/]).*?):(\d+):\d+\)?$/gm;
const frozen = new Set(plan.frozen);

// This reads the stack's text, since the runners apply source maps to that.
function place() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 20;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  for (const [, file, line] of String(stack).matchAll(FRAME)) {
    if (!/[\\/]node_modules[\\/]/.test(file)) return { file: projectPath(file), line: Number(line) };
  }
  return undefined;
}

function textOf(file) {
  try {
    return readFileSync(path.join(plan.root, file), "utf8");
  } catch {
    return "";
  }
}

const isSource = (at) => at !== undefined && !frozen.has(at.file);

// Tests may put what they like in the place of `expect`, `test` or `it`.
function testsReplace(name) {
  const assignment = new RegExp(`(?:global|globalThis|window)\\b.{0,10}\\.${name}\\s*=[^=]|stubGlobal\\(\\s*.${name}\\b`);
  return plan.frozen.some((file) => assignment.test(textOf(file)));
}

module.exports = { isSource, testsReplace, place, textOf };
