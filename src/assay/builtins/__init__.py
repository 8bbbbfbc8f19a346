"""The capabilities that come with Assay. `capabilities.toml` declares them.

Each function runs in a process of its own, in the project's root, as a project's own function would.
"""
