// Watches one test file, for any runner. It writes down what ran from each start or end of a test to the next.
// runners/javascript/watching/ reads these readings, and knows what the places in the test file mean.
const path = require("node:path");
const { append, plan } = require("../plan.cjs");
const { changed, noteRun } = require("./changes.cjs");
const { whenOutOfSight } = require("./children.cjs");
const counters = require("./counters.cjs");
const Places = require("./places.cjs");
const { compiledFiles, forgetScripts, hasMap, projectScripts, read } = require("./scripts.cjs");

const { parse } = JSON;
const { bigint: now } = process.hrtime; // taken now: a test may mock the clock
const BUDGET = 10_000_000_000n; // nanoseconds of readings for a file; its later tests share one reading
const READINGS = path.join(__dirname, "readings");
const PLACES = path.join(__dirname, "places");
const frozen = new Set(plan.frozen);
const isTestCode = (file) => frozen.has(file) || file.includes("__mocks__/");
const isChanged = ({ file, line }) => changed.get(file)?.has(line);

function addLines(lines, points) {
  for (const { file, line } of points) if (lines[file]?.at(-1) !== line) (lines[file] ??= []).push(line);
}

module.exports = class Watcher {
  #file;
  #spans; // undefined if only the changed lines are wanted, and not what each test does
  #places = new WeakMap(); // by script
  #isOverheard;
  #isShared;
  #open = [];
  #ended = []; // the tests that have ended since the last reading
  #outOfSight = new Set();
  #spent = 0n;
  #isOver = false;

  // `file` is empty in a test's child process. `isMeasured` says that the runner's coverage reads V8's counters.
  // `startsOnLoad` says that the runner starts the counters itself when it loads a changed file.
  constructor(file, { isMeasured = false, startsOnLoad = false } = {}) {
    const isWatched = plan.watch.test_files.includes(file);
    this.#file = file;
    this.#isOverheard = isMeasured;
    this.#isShared = isMeasured || counters.isMeasuredByNode;
    this.#isOver = !isWatched && (!changed.size || plan.unreached.includes(file));
    this.#guarded(() => {
      if (isWatched) this.#spans = parse(read(PLACES))[file] ?? [];
      this.#write({ stage: "first" });
      whenOutOfSight((where) => this.#outOfSight.add(where), changed.size > 0);
      if (isMeasured) counters.overhear((scripts) => this.#guarded(() => this.#record(scripts, "last")));
      else if (isWatched || !startsOnLoad) counters.start();
    });
  }

  begin(test) {
    this.#turn();
    this.#open.push(test);
  }

  end(test) {
    if (!this.#open.includes(test)) return;
    if (!this.#turn()) this.#ended.push(test);
    this.#open.splice(this.#open.indexOf(test), 1);
  }

  // `keepsModules` says that the modules which this file loaded may run again in this thread.
  finish(keepsModules) {
    if (this.#isOverheard) return;
    this.#guarded(() => this.#record(counters.take(), "last"));
    this.#isOver = true;
    if (keepsModules) return;
    counters.stop();
    forgetScripts();
  }

  #turn() {
    if (!this.#spans || this.#isShared) return false;
    const started = now();
    this.#guarded(() => this.#record(counters.take(), "middle"));
    this.#spent += now() - started;
    this.#isShared = this.#spent > BUDGET;
    return true;
  }

  // Whatever goes wrong here must not reach the tests.
  #guarded(action) {
    if (this.#isOver) return;
    try {
      action();
    } catch (error) {
      this.#isOver = true;
      try {
        this.#write({ problem: String(error?.message) });
      } catch {
        // The missing last reading tells Assay as much.
      }
    }
  }

  #write(reading) {
    append(READINGS, { file: this.#file, ...reading });
  }

  #record(scripts, stage) {
    const reading = {
      stage,
      tests: this.#spans ? [...this.#ended.splice(0), ...this.#open] : [],
      is_shared: this.#isShared,
      out_of_sight: [...this.#outOfSight],
      scripts: this.#spans ? [] : compiledFiles().filter((file) => !isTestCode(file)),
      helpers: [],
      mapped: [],
      unmapped: [],
      entered: {},
      lines: {},
      places: [],
    };
    this.#outOfSight.clear();
    for (const [script, functions] of projectScripts(scripts)) {
      if (script.file === this.#file) this.#notePlaces(reading, script, functions);
      else if (isTestCode(script.file)) reading.helpers.push(script.file);
      if (!isTestCode(script.file)) this.#noteSource(reading, script, functions);
    }
    this.#write(reading);
  }

  #noteSource(reading, script, functions) {
    const ranges = this.#spans ? script.functionsRun(functions) : [];
    if (ranges.length || !this.#spans) reading.scripts.push(script.file);
    if (!changed.has(script.file) && !(changed.size && hasMap(script.file))) return;
    if (!script.points.length) reading.unmapped.push(script.file);
    else if (script.points.some(({ file }) => file !== script.file)) reading.mapped.push(script.file);
    addLines(reading.entered, script.entries(ranges).filter(({ file }) => changed.has(file)));
    const lines = script.linesRun(functions).filter(isChanged);
    lines.forEach(noteRun);
    addLines(reading.lines, lines);
  }

  #notePlaces(reading, script, functions) {
    if (!this.#spans) return;
    if (!this.#places.has(script)) {
      this.#places.set(script, new Places(this.#spans, script.points.filter(({ file }) => file === this.#file)));
      reading.lost_places = this.#places.get(script).lost;
    }
    reading.places = reading.places.concat(this.#places.get(script).among(script.pointsRun(functions)));
  }
};
