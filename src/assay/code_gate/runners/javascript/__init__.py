"""These runners start Node: `node --test`, vitest and jest."""
