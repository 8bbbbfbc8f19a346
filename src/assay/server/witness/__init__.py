"""The server as a witness: it keeps a copy of each ledger that is pushed to it, and people answer decisions there."""
