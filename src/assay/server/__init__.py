"""The team's server: its pages, tokens, witnessing, webhooks and workers. It needs the `server` extra."""
