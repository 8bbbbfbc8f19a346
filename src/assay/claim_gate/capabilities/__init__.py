"""A capability is a tool that agents may call for evidence. This package defines one, runs it and checks its result."""
