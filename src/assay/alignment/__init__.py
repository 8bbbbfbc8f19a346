"""This package scores how well the tests cover the specification."""
