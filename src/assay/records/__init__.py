"""The commands that read, verify and erase the ledger's entries."""
