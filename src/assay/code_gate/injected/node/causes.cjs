// Tells why a test failed, as a value of `Cause`.
const { stripVTControlCharacters } = require("node:util");
const { framesIn, isSource } = require("./expect/places.cjs");

const TIMEOUT = /^(?:\w*Error: )?(?:thrown: "Exceeded timeout of|Timeout of \d+ms exceeded|(?:Test|Hook|test) timed out (?:in|after) \d)/;
const NOT_FOUND = /^.*(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import))/;
// jest gives a matcher's call in place of the error's name. vitest throws plain errors for promises and snapshots.
const ASSERTION = /^(?:\w*AssertionError\b|(?:Error: )?(?:(?:expect|assert)[(.]|promise re\w+ .* instead of|Snapshot ))/;

// `text` has the error's name and message, and then its stack.
module.exports = (text = "") => {
  const plain = stripVTControlCharacters(String(text)).trim();
  if (TIMEOUT.test(plain)) return "timeout";
  if (ASSERTION.test(plain)) return "assertion";
  return !NOT_FOUND.test(plain) && framesIn(plain).some((at) => isSource(at) && !at.file.startsWith("..")) ? "source" : "";
};
