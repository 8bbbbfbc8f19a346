// Adds chai's assertions to the probe and the canaries. vitest brings chai along, and mocha's users often do.
const { plan } = require("../plan.cjs");

const { token } = plan;
const CHAINED = ["equal", "eql"];
const OF_ASSERT = ["equal", "strictEqual", "deepEqual"];

// Returns the `read` of `RiggingChecks.watch` for a chained assertion.
exports.readerFor =
  (chai) =>
  (assertion, [expected], answer) => {
    const flag = (name) => chai.util.flag(assertion, name);
    const softlyFailed = flag("soft") && flag("vitest-test")?.result?.state === "fail";
    const isPending = Object.prototype.toString.call(answer) === "[object Promise]";
    return !flag("negate") && !flag("eventually") && !softlyFailed && !isPending && [flag("object"), expected];
  };

exports.watchChai = (rigging, chai, { assert, expect } = chai) => {
  const { prototype } = chai.Assertion;
  for (const name of CHAINED) {
    const compare = (actual, expected) => expect(actual).to.deep[name](expected);
    rigging.watch(prototype, name, `to.${name}`, exports.readerFor(chai), compare);
  }
  rigging.watch(prototype, "assert", "*");
  for (const name of OF_ASSERT) rigging.watch(assert, name, `chai's ${name}`);
};

exports.tryChai = (rigging, { assert, expect }) => {
  for (const name of CHAINED) rigging.canary(`to.${name}`, () => expect(token).to[name](7));
  for (const name of OF_ASSERT) rigging.canary(`chai's ${name}`, () => assert[name](token, 7));
};
