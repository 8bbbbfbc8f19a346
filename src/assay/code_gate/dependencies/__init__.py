"""These modules read what a project depends on, and find where that is installed."""
