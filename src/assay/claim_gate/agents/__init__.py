"""The roster of agents, and the rules that match a task's words to them."""
