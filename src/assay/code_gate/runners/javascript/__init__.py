"""These runners start Node or bun: `node --test`, vitest, jest, mocha and `bun test`."""
