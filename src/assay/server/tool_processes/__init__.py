"""The child processes that run agents' tools, so that different projects are decided side by side.

The server's own process keeps all that must exist once: the socket, sign-ins, limits, webhooks and the watcher.
"""
