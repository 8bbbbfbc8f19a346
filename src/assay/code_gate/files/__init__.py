"""These modules record, compare, copy and restore a project's files. They run no tests."""
