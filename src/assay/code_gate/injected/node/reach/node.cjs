// Learns what the files of `node --test` reach, and leaves out those that a change cannot reach.
const { ChildProcess } = require("node:child_process");
const { existsSync } = require("node:fs");
const path = require("node:path");
const { isSkipped, plan, projectPath } = require("../plan.cjs");
const tap = require("../tap.cjs");

const DOES_NOTHING = ["/usr/bin/true", "/bin/true"].find(existsSync);
const NEEDS_ALL = /--test-(?:coverage-(?:lines|branches|functions)|shard)/;
const taps = plan.learns_reach && require("./taps.cjs");
const state = require("./notes.cjs");

exports.inRunner = () => {
  // The preload would end a skipped file too, but only after Node has started.
  tap(ChildProcess.prototype, "spawn", (options) => {
    const isTestFile = options.envPairs.some((pair) => pair.startsWith("NODE_TEST_CONTEXT="));
    if (DOES_NOTHING && isTestFile && isSkipped(path.resolve(options.args.at(-1)))) options.file = DOES_NOTHING;
  });
  if (!taps) return;
  taps.lead();
  // Without a global setup, all that this process reads is for its search and its reports.
  state.suite.onlyCode = !process.execArgv.some((flag) => flag.startsWith("--test-global-setup"));
  const flag = NEEDS_ALL.exec(`${process.execArgv.join(" ")} ${process.env.NODE_OPTIONS}`);
  if (flag) state.suite.add("unknown", `runs with ${flag[0]}`);
};

exports.inTestFile = (entry) => {
  if (!taps) return;
  const notes = new state.Notes(projectPath(entry));
  state.turnTo(notes);
  process.on("exit", () => taps.finish(notes));
};
