"""How well the tests cover the specification."""
