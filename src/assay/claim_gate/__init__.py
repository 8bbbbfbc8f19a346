"""The claim gate decides between agents' claims by their evidence. Start at `arbitrate.py` or `call.py`."""
