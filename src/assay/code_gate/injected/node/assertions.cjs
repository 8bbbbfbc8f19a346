// Probes node:assert, and runs canaries for its functions, once the file's tests are over.
const assert = require("node:assert");
const { readFileSync } = require("node:fs");
const { caller, emit, plan } = require("./plan.cjs");

const EXACT = ["equal", "strictEqual", "deepEqual", "deepStrictEqual"];
const MAX_NOTED = 2000; // for each function
const { token } = plan;
const FALSEHOODS = {
  ...Object.fromEntries(EXACT.map((name) => [name, [token, `${token}!`, token]])),
  ok: [false, token],
  notEqual: [token, token, token],
  notStrictEqual: [token, token, token],
  notDeepStrictEqual: [[token], [token], token],
  match: [token, /!/, token],
  throws: [() => {}, Error, token],
  fail: [token],
};

const comparisons = new Map();
const wrappers = new WeakSet();
const replacedByTests = new Set();

function accepts(assertion, ...values) {
  try {
    assertion(...values);
    return true;
  } catch {
    return false;
  }
}

// Returns another value of the same type, or undefined if there is no sure way to make one.
function altered(value) {
  if (typeof value === "string") return `${value}${token}`;
  if (typeof value === "bigint") return value + 1000003n;
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return Number.isFinite(value) ? value + Math.abs(value) + 1000003 : undefined;
  if (Array.isArray(value)) return [...value, token];
  if (value?.constructor === Object) return { ...value, [token]: token };
  return undefined;
}

function noting(name, assertion, stock) {
  if (typeof assertion !== "function" || wrappers.has(assertion)) return assertion;
  let noted = 0;
  const wrapper = function (...values) {
    const answer = assertion.apply(this, values);
    const place = noted++ < MAX_NOTED && caller();
    if (place) {
      const [actual, expected] = values;
      const key = `${place.file}:${place.line}`;
      const untrue = assertion !== stock && !accepts(stock, actual, expected, token);
      if (untrue || !comparisons.has(key)) {
        // The values are held weakly, so that a test of garbage collection still sees its object go.
        const weak = (value) => (Object(value) === value ? new WeakRef(value) : { deref: () => value });
        comparisons.set(key, { ...place, name, assertion, untrue, actual: weak(actual), expected: weak(expected) });
      }
    }
    return answer;
  };
  wrappers.add(wrapper);
  return Object.defineProperty(wrapper, "name", { value: assertion.name });
}

// This installs an accessor, so that whatever replaces a function is probed in its turn.
function watch(owner, name) {
  const stock = owner[name];
  let current = EXACT.includes(name) ? noting(name, stock, stock) : stock;
  Object.defineProperty(owner, name, {
    configurable: true,
    enumerable: true,
    get: () => current,
    set(replacement) {
      const by = caller()?.file ?? "";
      if (plan.frozen.includes(by) || by.includes("node_modules/")) replacedByTests.add(name);
      current = EXACT.includes(name) ? noting(name, replacement, stock) : replacement;
    },
  });
}

function probe({ file, line, name, assertion, untrue, actual, expected }) {
  const wrong = altered(expected.deref());
  const isSound = typeof wrong !== "boolean" || typeof actual.deref() === "boolean";
  if (replacedByTests.has(name) || !plan.frozen.includes(file)) return;
  if (untrue) {
    emit("Probe", { file, line, result: "held", why: `passes assert.${name} with values that differ` });
  } else if (wrong !== undefined && isSound) {
    const held = accepts(assertion, actual.deref(), wrong, token);
    const why = held ? `passes assert.${name} with another expected value` : "";
    emit("Probe", { file, line, result: held ? "held" : "exact", why });
  }
}

module.exports = function watchAssertions(entry) {
  const owners = [assert, assert.strict];
  // A spy needs a plain method to replace, so a file that spies on assert gets only the canaries.
  const spies = /\b(?:method|spy|spyOn|stub)\(\s*(?:assert|strict)\b/.test(readFileSync(entry, "utf8"));
  for (const owner of spies ? [] : owners) for (const name of Object.keys(FALSEHOODS)) watch(owner, name);
  return function examine() {
    for (const comparison of [...comparisons.values()]) accepts(probe, comparison);
    for (const [name, values] of Object.entries(FALSEHOODS)) {
      const passed = owners.some((owner) => accepts(owner[name], ...values));
      if (!replacedByTests.has(name)) emit("Canary", { name: `assert.${name}`, of: "assertion", passed });
    }
  };
};
