"""An agent's work over time: freeze, verify, turns, retries, triage and `assay run`."""
