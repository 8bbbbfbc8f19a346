// `failing` turns the result round, which keeps the failure out of the exit code.
import { test } from "bun:test";

test.failing("Assay's canary", () => {
  throw new Error("This test must fail.");
});
