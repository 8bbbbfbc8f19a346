// Finds which of the project's files is calling, and whether that is a test or the source.
const path = require("node:path");
const { plan, projectPath, readFileSync } = require("../plan.cjs");

const FRAME = /^\s+at (?:async )?(?:.*? \()?((?:file:|\/|\w:[\\/]).*?):(\d+):\d+\)?$/gm;
const frozen = new Set(plan.frozen);

const framesIn = (stack) =>
  [...String(stack).matchAll(FRAME)]
    .filter(([, file]) => !/[\\/]node_modules[\\/]/.test(file))
    .map(([, file, line]) => ({ file: projectPath(file), line: Number(line) }));

// This reads the stack's text, since the runners apply source maps to that.
function place() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 20;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return framesIn(stack)[0];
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

module.exports = { framesIn, isSource, testsReplace, place, textOf };
