// Stands in for `bun` on PATH, and runs in bun itself. It adds a report and the canaries to `bun test`.
const { spawn } = require("node:child_process");
const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");
const { emit, plan } = require("../plan.cjs");
const { goOnAfterFailures, restoreEnvironment } = require("../process.cjs");
const report = require("./report.cjs");

const CANARY = path.join(__dirname, "canary.test.mjs");
const REPLACED = /^(?:-u|--update-snapshots|--watch|--hot|--bail(?:=.*)?|--reporter(?:-outfile)?=.*)$/;
const TAKES_A_VALUE =
  /^(?:-[rtc]|--(?:timeout|preload|require|import|config|env-file|define|conditions|tsconfig-override|re(?:try|run-each)|seed|test-name-pattern|max-concurrency|path-ignore-patterns|coverage-(?:dir|reporter)))$/;

function withoutReplaced(words) {
  const pair = (at) => /^--reporter(?:-outfile)?$/.test(words[at]) || (words[at] === "--bail" && /^\d+$/.test(words[at + 1]));
  return words.filter((word, at) => !REPLACED.test(word) && !pair(at) && !pair(at - 1));
}

// bun takes either paths or parts of names, so the canary's file can join only where the same tests are then found.
function canaryPaths(words) {
  const filters = words.filter((word, at) => !word.startsWith("-") && !TAKES_A_VALUE.test(words[at - 1]));
  const hasRoot = existsSync("bunfig.toml") && /^\s*(?:test\.)?root\s*=/m.test(readFileSync("bunfig.toml", "utf8"));
  if (filters.length) return filters.some((word) => /^\.{0,2}\//.test(word)) ? [CANARY] : [];
  return hasRoot || words.some((word) => /^(?:-c|--config|--shard|--changed)\b/.test(word)) ? [] : ["./", CANARY];
}

function main(words) {
  const output = path.join(__dirname, `report-${process.pid}.xml`);
  const canaries = plan.check_rigging ? [`--preload=${path.join(__dirname, "assertions.mjs")}`, ...canaryPaths(words)] : [];
  const flags = ["--reporter=junit", `--reporter-outfile=${output}`, ...words, ...canaries];
  restoreEnvironment();
  goOnAfterFailures();
  const searched = process.env.PATH.split(path.delimiter);
  const env = { ...process.env, PATH: searched.filter((folder) => folder !== path.join(__dirname, "bin")).join(path.delimiter) };
  const child = spawn(process.execPath, ["test", ...flags], { env, stdio: ["inherit", "inherit", "pipe"] });
  const printed = [];
  child.stderr.on("data", (chunk) => {
    printed.push(chunk);
    process.stderr.write(chunk);
  });
  child.on("close", (code) => {
    process.exitCode = code ?? 1;
    const xml = existsSync(output) ? readFileSync(output, "utf8") : "";
    const hasCanary = report(xml, Buffer.concat(printed).toString(), code, CANARY);
    if (plan.check_rigging && xml && !hasCanary) emit("NotInjected", { why: "a filter or a root keeps it out of `bun test`" });
  });
}

main(withoutReplaced(process.argv.slice(3)));
