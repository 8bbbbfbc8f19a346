"""`assay run` starts an agent again until its work passes. `rounds.py` has the loop."""
