"""The append-only ledger: its entries, its Merkle tree and its stores."""
