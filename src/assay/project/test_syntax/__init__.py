"""This package reads the tests in a source file, for each language."""
