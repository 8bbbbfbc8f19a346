"""The code gate gathers the evidence on "the tests pass". Start at `check.py`."""
