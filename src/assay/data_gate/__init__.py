"""The data gate: a parser reads the unambiguous cells, and answers about the rest are checked. Start at recover.py."""
