// Reports a run of `bun test` to Assay. Its JUnit report has the tests, and only its output has the errors.
const { stripVTControlCharacters } = require("node:util");
const causeOf = require("../causes.cjs");
const { emit, plan, projectPath } = require("../plan.cjs");
const { brief, idOf } = require("../results.cjs");

const TAG = /<(\/?)(testsuite|testcase|failure|error|skipped)\b((?:[^>"]|"[^"]*")*?)(\/?)>/g;
const ENTITIES = { amp: "&", apos: "'", gt: ">", lt: "<", quot: '"' };
const HEADING = /^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$/;

function attribute(text, name) {
  const value = new RegExp(` ${name}="([^"]*)"`).exec(text)?.[1] ?? "";
  return value.replace(/&(?:#(\d+)|(\w+));/g, (all, code, word) => (code ? String.fromCodePoint(code) : (ENTITIES[word] ?? all)));
}

function testsIn(xml) {
  const suites = []; // the file, and then each `describe`
  const tests = [];
  for (const [, isClosing, tag, attributes, isEmpty] of xml.matchAll(TAG)) {
    if (tag === "testsuite" && isClosing) suites.pop();
    else if (tag === "testsuite" && !isEmpty) suites.push(attribute(attributes, "name"));
    else if (tag === "testcase" && !isClosing) {
      const names = [...suites.slice(1), attribute(attributes, "name")];
      tests.push({ file: projectPath(suites[0]), names, line: Number(attribute(attributes, "line")), status: "passed" });
    } else if (tag !== "testsuite" && !isClosing) tests.at(-1).status = tag === "skipped" ? "skipped" : "failed";
  }
  return tests;
}

// Returns the error of each failed test and of each file that fails outside any test, and the last file that began.
function errorsIn(output) {
  const errors = { ofTests: new Map(), ofFiles: new Map(), lastFile: "" };
  let block = [];
  const error = () => block.slice(Math.max(0, block.findIndex((line) => /^\w*[eE]rror\b/.test(line)))).join("\n");
  for (const line of stripVTControlCharacters(output).split(/\r?\n/)) {
    const heading = HEADING.exec(line);
    const [, verdict, name] = /^\((pass|fail|skip|todo)\) (.*?)(?: \(attempt \d+\))?(?: \[[\d.]+m?s\])?$/.exec(line) ?? [];
    const endsFileError = /^-{20,}$/.test(line) && block.indexOf("# Unhandled error between tests") >= 0 && block.includes(line);
    if (heading) errors.lastFile = projectPath(heading[1]);
    if (verdict === "fail") errors.ofTests.set(idOf(errors.lastFile, [name]), error());
    if (endsFileError) errors.ofFiles.set(errors.lastFile || ".", error());
    if (heading || verdict || endsFileError) block = [];
    else block.push(line);
  }
  return errors;
}

// Returns whether the canary ran.
module.exports = function report(xml, output, exitCode, canaryFile) {
  const { ofTests, ofFiles, lastFile } = errorsIn(output);
  const isWanted = (file) => file !== projectPath(canaryFile) && (file === "." || (plan.only?.includes(file) ?? true));
  const tests = testsIn(xml);
  for (const [at, { file, names, line, status }] of tests.entries()) {
    const id = idOf(file, names);
    const next = tests[at + 1];
    // The report lists each try of a test. The output names only a test that failed them all.
    const isRetried = status === "failed" && next?.line === line && idOf(next.file, next.names) === id && !ofTests.has(id);
    const isAboutFile = names.at(-1) === "(unhandled error)" && ofFiles.has(file);
    if (!isWanted(file) || isAboutFile || (isRetried && (ofTests.size || !exitCode))) continue;
    const error = status === "failed" ? (ofTests.get(id) ?? "").replace(/^error: /, "") : "";
    emit("Result", { id, file, line, status, detail: brief(error), cause: causeOf(error) });
  }
  for (const [file, error] of ofFiles) if (isWanted(file)) emit("Broken", { file, detail: brief(error) });
  if (!xml && !/^Ran \d+ tests? across/m.test(output) && (lastFile || !exitCode)) emit("Entered", { file: "." }); // and never left
  const canary = tests.find(({ file, status }) => file === projectPath(canaryFile) && status !== "skipped");
  if (canary) emit("Canary", { name: "a bun test", of: "runner", passed: canary.status === "failed" });
  return Boolean(canary);
};
