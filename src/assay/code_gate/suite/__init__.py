"""These modules describe a test suite and its results, whichever runner gave them."""
