"""`assay init` puts the hooks in place, and `assay doctor` checks that they work."""
