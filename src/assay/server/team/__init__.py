"""A team's use cases: its projects, tokens, and the ledgers that it keeps for others."""
