// Keeps what one test file, or the suite as a whole, has depended on. runners/javascript/reach/ reads these notes.
const path = require("node:path");
const { setEnvironmentData } = require("node:worker_threads");
const { append } = require("../plan.cjs");

const LOG = path.join(__dirname, "notes");

class Notes {
  // It is set while this process does work that concerns no test, such as a search for test files, or a lint step.
  onlyCode = false;
  isServing = false; // it is set once this process compiles modules for the tests
  #kinds = new Map();
  #isSent = false;

  // With no `file`, they are the suite's.
  constructor(file = "") {
    this.file = file;
  }

  has(kind, value) {
    return this.#kinds.get(kind)?.has(value);
  }

  add(kind, value) {
    if (this.has(kind, value)) return;
    if (!this.#kinds.has(kind)) this.#kinds.set(kind, new Set());
    this.#kinds.get(kind).add(value);
    if (this.#isSent) this.write({ [kind]: [value] });
  }

  all(kind) {
    return [...(this.#kinds.get(kind) ?? [])];
  }

  // Whatever is added later is sent at once.
  send(fields = {}) {
    if (this.#isSent) return;
    this.#isSent = true;
    this.write({ ...Object.fromEntries([...this.#kinds.keys()].map((kind) => [kind, this.all(kind)])), ...fields });
  }

  write(fields) {
    append(LOG, { file: this.file, ...fields });
  }
}

const suite = Object.assign(new Notes(), { onlyCode: true });
const state = { Notes, suite, current: suite };

// From now on this process works for `notes`, and so do the threads that it starts, such as a module loader's.
state.turnTo = (notes) => {
  state.current = notes;
  setEnvironmentData("assay-reach", { file: notes.file, onlyCode: notes.onlyCode });
};

module.exports = state;
