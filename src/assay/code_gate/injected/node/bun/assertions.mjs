// This is preloaded into `bun test`. Once the tests are over, it gives each assertion function a falsehood.
import { afterAll, expect } from "bun:test";
import RiggingChecks from "../expect/rigging.cjs";

const rigging = new RiggingChecks("");
rigging.watchAssert('"node:assert"');
afterAll(() => rigging.finish(expect, globalThis));
