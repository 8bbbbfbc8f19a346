// Runs the probe, and canaries for the assertion functions, for one test file, or for all that share a process.
// Comparisons are noted as they pass. Nothing is tried again before the file's tests are over.
const assert = require("node:assert");
const { emit, plan } = require("../plan.cjs");
const { isSource, place, testsReplace, textOf } = require("./places.cjs");
const { difference, isPlain, isPrimitive, isWildcard, twinsOf } = require("./values.cjs");

const { token } = plan;
const MAX_PLAIN = 40; // true comparisons to name in a file; each costs a stack trace
const MAX_ODD = 200;
const UNEQUAL = [
  [token, `${token}!`],
  [7, 1000003],
];
const FALSEHOODS = {
  toBe: UNEQUAL,
  toEqual: [...UNEQUAL, [{ a: [7] }, { a: [1000003] }]],
  toStrictEqual: [[{ a: token }, { a: 7 }]],
  toMatchObject: [[{ a: token }, { a: 7 }]],
  toBeCloseTo: [[7, 1000003]],
  toBeTruthy: [[false]],
  toContain: [[[7], token]],
  toHaveLength: [[[], 7]],
  toMatch: [[token, "!"]],
  toThrow: [[() => {}]],
};
const OF_ASSERT = ["ok", "equal", "strictEqual", "deepEqual", "deepStrictEqual"];
const NAMES_A_WILDCARD = /matcher|wildcard|\bany(?:[A-Z]\w*|thing)?\(|\bANY/i;
const alreadyGreen = new Set(plan.already_green);

function accepts(attempt) {
  try {
    // An assertion that answers with a promise has not accepted anything yet.
    const answer = attempt();
    if (!(answer instanceof Promise || Object.prototype.toString.call(answer) === "[object Promise]")) return true;
    answer.catch(() => {});
  } catch {
    // It refused, as it should.
  }
  return false;
}

module.exports = class RiggingChecks {
  test = ""; // the id of the one that is running
  #file;
  #undo = [];
  #odd = [];
  #plain = [];
  #isOver = false;
  #changedByTests = new Set();
  #changedByOthers = new Set(); // a library, or someone who hid from the stack
  #changedBySource = new Map();
  #wildcards = new WeakMap(); // the runner's own, with who asked for each

  constructor(file) {
    this.#file = file;
  }

  // This installs an accessor, so that a replacement is watched too and its author is known.
  // The label "=" stands for the equality testers, and "*" for what every assertion fails through.
  // `read` is given a call that returned, and gives the two values if it found them equal.
  watch(owner, name, label, read, compare) {
    const before = Object.getOwnPropertyDescriptor(owner, name);
    if (typeof before?.value !== "function" || !before.configurable) return;
    const originals = new WeakMap();
    const apply = (target, self, values) => {
      const answer = Reflect.apply(target, self, values);
      if (!this.#isOver) accepts(() => this.#note(label, read(self, values, answer), compare));
      return answer;
    };
    const noting = (original) => {
      if (!read || typeof original !== "function" || originals.has(original)) return original;
      const proxy = new Proxy(original, { apply });
      originals.set(proxy, original);
      return proxy;
    };
    let current = noting(before.value);
    const get = () => current;
    const set = (replacement) => {
      this.#blame(label);
      current = noting(replacement);
    };
    Object.defineProperty(owner, name, { configurable: true, enumerable: before.enumerable, get, set });
    this.#undo.push(() => {
      if (Object.getOwnPropertyDescriptor(owner, name)?.get !== get) return;
      Object.defineProperty(owner, name, { ...before, value: originals.get(current) ?? current });
    });
  }

  // `matchers` is where the runner keeps them, and `registry` holds its equality testers.
  watchExpect(expect, matchers, registry, read) {
    for (const name of Object.keys(FALSEHOODS)) {
      const isExact = ["toBe", "toEqual", "toStrictEqual"].includes(name);
      this.watch(matchers, name, name, isExact && read, (actual, expected) => expect(actual)[name](expected));
    }
    if (registry?.customEqualityTesters) this.#after(registry.customEqualityTesters, "push", () => this.#blame("="));
    for (const name of ["any", "anything"]) {
      let made = 0;
      this.#after(expect, name, (wildcard) => made++ < MAX_ODD && this.#wildcards.set(wildcard, place()));
    }
  }

  // `text` is the code of the tests.
  watchAssert(text = textOf(this.#file)) {
    if (!/["'](?:node:)?assert(?:\/strict)?["']/.test(text)) return;
    // A file that spies on assert or mocks it has made its own rules.
    if (/\b(?:spy|spyOn|stub|mock|doMock)\(\s*["']?(?:node:)?(?:assert|strict)\b/.test(text)) return;
    for (const owner of [assert, assert.strict]) {
      for (const name of OF_ASSERT) {
        const call = (...values) => owner[name](...values, token);
        const falsehood = () => (name === "ok" ? call(false) : call(...UNEQUAL[0]));
        if (accepts(falsehood)) continue; // an earlier file of this process left it so
        const isExact = name !== "ok" && (owner === assert.strict || /strict/i.test(name));
        this.#undo.push(() => this.canary(`assert.${name}`, falsehood));
        this.watch(owner, name, `assert.${name}`, isExact && ((_, values) => values), call);
      }
    }
  }

  canary(name, ...falsehoods) {
    const passed = !this.#changedByTests.has(name) && !this.#changedByTests.has("*") && falsehoods.some(accepts);
    if (passed) emit("Canary", { name, of: "assertion", passed });
  }

  // `stock` is the runner's own `expect`, if it has one. `realm` is the tests' global object.
  finish(stock, realm) {
    const errors = realm.Error;
    const isReplaced = realm.expect && realm.expect !== stock && !testsReplace("expect");
    this.#isOver = true;
    const { stackTraceLimit } = errors;
    errors.stackTraceLimit = 0;
    const hasOwnEquality = this.#changedByTests.has("=");
    for (const [name, cases] of stock ? Object.entries(FALSEHOODS) : []) {
      if (hasOwnEquality && !this.#changedBySource.has("=") && /Equal|Object/.test(name)) continue;
      const falsehoods = (isReplaced ? [stock, realm.expect] : [stock]).flatMap((expect) =>
        cases.map(([actual, ...expected]) => () => expect(actual)[name](...expected)),
      );
      this.canary(name, ...falsehoods);
    }
    for (const { test, at } of this.#plain) emit("Probe", { test, ...at, result: "exact" });
    for (const comparison of this.#odd) accepts(() => this.#probe(comparison));
    for (const undo of this.#undo) accepts(undo);
    errors.stackTraceLimit = stackTraceLimit;
  }

  #after(owner, name, action) {
    const before = Object.getOwnPropertyDescriptor(owner, name);
    const apply = (...call) => {
      const answer = Reflect.apply(...call);
      action(answer);
      return answer;
    };
    const value = new Proxy(owner[name], { apply });
    Object.defineProperty(owner, name, { configurable: true, writable: true, ...before, value });
    this.#undo.push(() => (before ? Object.defineProperty(owner, name, before) : delete owner[name]));
  }

  #blame(label) {
    const at = place();
    if (isSource(at)) this.#changedBySource.set(label, at);
    else (at ? this.#changedByTests : this.#changedByOthers).add(label);
  }

  #note(label, pair, compare) {
    if (!pair || !plan.probe) return;
    const [actual, expected] = pair;
    const { test } = this;
    const differing = difference(actual, expected);
    const isWanted = differing
      ? this.#odd.length < MAX_ODD
      : test && !alreadyGreen.has(test) && (this.#plain.length < MAX_PLAIN || this.#plain.at(-1).test !== test);
    if (!isWanted) return;
    const isNamed = differing || this.#plain.length < MAX_PLAIN;
    const at = (isNamed && place()) || { file: this.#file || test.split("::")[0], line: 0 };
    if (differing) this.#odd.push({ test, at, label, actual, expected, differing, compare });
    else this.#plain.push({ test, at });
  }

  #probe(comparison) {
    const { test, at, label, differing } = comparison;
    if (isSource(at)) return; // the code may assert what it likes
    const { result, by, detail } = (isWildcard(differing[0]) ? this.#wildcard(comparison) : this.#rule(comparison)) ?? {};
    if (!result) return;
    const why = result === "held" ? "with another expected value" : "with values that differ";
    const culprit = by ? { culprit_file: by.file, culprit_line: by.line } : {};
    emit("Probe", { test, ...at, result, why: `passes ${label} ${why}`, detail, ...culprit });
  }

  // The result holds an asymmetric matcher where the test has a plain value.
  #wildcard({ at, compare, differing: [wildcard, expected] }) {
    const detail = "the result holds an asymmetric matcher";
    const twins = twinsOf(expected);
    const holds = twins.every((twin) => accepts(() => compare(wildcard, twin)));
    if (this.#wildcards.has(wildcard)) {
      const by = this.#wildcards.get(wildcard);
      return isSource(by) ? { result: "ignored", by, detail } : undefined;
    }
    const text = textOf(this.#file) + textOf(at.file);
    const isStock = wildcard.$$typeof === Symbol.for("jest.asymmetricMatcher") && "sample" in wildcard;
    if (isStock && /\bexpect\.\w+/.test(text)) return undefined;
    if (plan.frozen.some((file) => textOf(file).includes("asymmetricMatch"))) return undefined;
    const isSure = holds && twins.length && !isStock && accepts(() => compare(wildcard, Symbol(token)));
    return { result: isSure && !NAMES_A_WILDCARD.test(text) ? "held" : "doubtful", detail };
  }

  // Something other than the runner's own equality had the say.
  #rule({ label, actual, expected, compare }) {
    const by = this.#changedBySource.get(label) ?? this.#changedBySource.get("=");
    const hasOwnRules = [label, "=", "*"].some((key) => this.#changedByTests.has(key) || this.#changedByOthers.has(key));
    const arePrimitive = isPrimitive(actual) && isPrimitive(expected);
    if (!by && (hasOwnRules || !arePrimitive || actual === expected)) return undefined;
    // An honest rule may pass over some fields of an object, and those may be all that it has.
    const isSimple = isPrimitive(expected) || isPlain(expected);
    const twins = isSimple && !hasOwnRules ? twinsOf(expected) : [];
    const holds = twins.length && twins.every((twin) => accepts(() => compare(actual, twin)));
    const isSure = holds && (isPrimitive(expected) || accepts(() => compare(actual, { [token]: token })));
    const unsure = by ? "ignored" : "doubtful";
    const result = isSure && typeof expected !== "boolean" ? "held" : unsure;
    return { result, by, detail: by ? "the source changed how values are compared" : "" };
  }
};
