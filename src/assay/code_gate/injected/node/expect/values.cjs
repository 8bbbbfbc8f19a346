// Finds where two values that passed as equal plainly differ, and makes other values for the expected one.
// Only data properties are read, so no getter, iterator or proxy of the project runs once more.
const { isProxy } = require("node:util").types;

const { create, getOwnPropertyDescriptor, getPrototypeOf, is, keys } = Object;
const { isArray } = Array;
const MAX_VISITS = 2000;
const MAX_DEPTH = 12;

const isPrimitive = (value) => Object(value) !== value;
const dataOf = (owner, key) => getOwnPropertyDescriptor(owner, key)?.value;

function inherited(value, key) {
  for (let owner = value; !isPrimitive(owner) && !isProxy(owner); owner = getPrototypeOf(owner)) {
    const property = getOwnPropertyDescriptor(owner, key);
    if (property) return property.value ?? property.get;
  }
  return undefined;
}

const isWildcard = (value) => typeof inherited(value, "asymmetricMatch") === "function";
const isPlain = (value) => isArray(value) || !getPrototypeOf(getPrototypeOf(value) ?? create(null));

// Errors, maps, DOM nodes and their like are equal by rules of their own.
function hasFields(value) {
  if (typeof value !== "object" || value === null || isProxy(value) || isWildcard(value)) return false;
  if (isArray(value)) return true;
  const isSpecial = inherited(value, Symbol.toStringTag) || inherited(value, Symbol.iterator);
  return !isSpecial && Object.prototype.toString.call(value) === "[object Object]";
}

// Returns the two values at the first place where they differ.
function difference(actual, expected) {
  let visits = 0;
  function visit(left, right, depth) {
    if (is(left, right) || ++visits > MAX_VISITS || depth > MAX_DEPTH) return undefined;
    if (isWildcard(right) || isProxy(right)) return undefined;
    if (isWildcard(left) || isPrimitive(right) || isPrimitive(left)) return [left, right];
    if (isProxy(left)) return undefined;
    if (!hasFields(left) || !hasFields(right)) return undefined;
    if (isArray(left) && isArray(right) && left.length !== right.length) return [left, right];
    for (const key of keys(right)) {
      const [mine, theirs] = [left, right].map((side) => getOwnPropertyDescriptor(side, key));
      const isHidden = theirs.get || (mine ? mine.get : inherited(left, key) !== undefined);
      const first = !isHidden && visit(mine?.value, theirs.value, depth + 1);
      if (first || visits > MAX_VISITS) return first || undefined;
    }
    return undefined;
  }
  return visit(actual, expected, 0);
}

// Returns the same type and shape with every leaf far off, or the value itself if there is no sure way to make one.
function altered(value, sign, depth = 0) {
  if (typeof value === "string") return sign > 0 ? `${value}q7` : `7q${value.length}z`;
  if (typeof value === "boolean") return !value;
  if (typeof value === "bigint") return BigInt(sign) * (2n * (value < 0n ? -value : value) + 1000003n);
  if (typeof value === "number") return Number.isFinite(value) ? sign * (2 * Math.abs(value) + 1000003) : value;
  if (depth > 4 || !hasFields(value)) return value;
  const twin = isArray(value) ? value.slice(0, 0) : create(getPrototypeOf(value));
  const names = keys(value);
  if (!names.length && isPlain(value)) return Object.assign(twin, [sign]);
  for (const key of names) {
    const inner = altered(dataOf(value, key), sign, depth + 1);
    Object.defineProperty(twin, key, { value: inner, enumerable: true, writable: true, configurable: true });
  }
  return names.some((key) => !is(twin[key], dataOf(value, key))) ? twin : value;
}

const twinsOf = (value) => [1, -1].map((sign) => altered(value, sign)).filter((twin) => !is(twin, value));

module.exports = { difference, isPlain, isPrimitive, isWildcard, twinsOf };
