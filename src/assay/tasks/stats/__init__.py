"""What Assay checked, caught and asked in a period. `events` reads it from the ledgers, and `tally` counts it."""
