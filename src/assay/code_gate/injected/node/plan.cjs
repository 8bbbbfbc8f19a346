// Reads Assay's plan for this run, and sends events back.
const { closeSync, openSync, readFileSync, writeSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const { stringify } = JSON;
const plan = JSON.parse(readFileSync(path.join(__dirname, "plan"), "utf8"));

// A lone surrogate in a test's name would make the line unreadable.
const wellFormed = (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);

exports.plan = plan;
// What Assay reads through this function does not count as reached by a test.
exports.readFileSync = readFileSync;
// appendFileSync would go through fs.writeFileSync, which a test may have mocked.
exports.append = (file, record) => {
  const descriptor = openSync(file, "a");
  writeSync(descriptor, `${stringify(record, wellFormed)}\n`);
  closeSync(descriptor);
};
exports.emit = (type, fields) => exports.append(plan.events, { type, ...fields });
exports.projectPath = (file = "") =>
  path
    .relative(plan.root, file.startsWith("file:") ? fileURLToPath(file) : path.resolve(file))
    .replaceAll(path.sep, "/");

const skipped = new Set(plan.skips_unreached ? plan.unreached : []);
exports.skipsFiles = skipped.size > 0;
exports.isSkipped = (file) => skipped.has(exports.projectPath(file));

// Where runners share a command, a file's own imports say whether it is for `node --test`.
const suits = (file, isForNode) => plan.runner !== "javascript" || readFileSync(file, "utf8").includes("node:test") === isForNode;

// Returns the files below `folder` that must run, although the runner's own search has not `found` them.
exports.overlooked = (folder, found, isForNode = false) =>
  (plan.anywhere ? plan.only : [])
    .map((file) => path.join(plan.root, file))
    .filter((file) => !path.relative(folder, file).startsWith("..") && !found.some((other) => !path.relative(other, file)))
    .filter((file) => suits(file, isForNode));

function callingFrames() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 24 });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  return frames;
}

exports.callingFiles = () => callingFrames().map((frame) => frame.getFileName()).filter(Boolean);

// Returns the nearest caller that is neither Node nor Assay.
exports.caller = () => {
  for (const frame of callingFrames().slice(0, 13)) {
    const file = frame.getFileName();
    if (file && !file.startsWith("node:") && !file.startsWith(__dirname)) {
      return { file: exports.projectPath(file), line: frame.getLineNumber() ?? 0 };
    }
  }
  return null;
};
