"""Keeps what waits in a table, so that a server's start reads no ledger again. The rules are in tasks/inbox.py."""
