"""Each check is a module here with an `examine` function. `code_gate/check_table.py` lists them."""
