"""`assay route` chooses the agent for a task, and gathers what that agent should read."""
