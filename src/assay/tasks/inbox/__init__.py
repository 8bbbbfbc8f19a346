"""The one list of what waits for a person, and of what was answered, for `status`, the agent and the server."""
