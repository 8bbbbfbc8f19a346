"""This package knows what tests, suites, helpers, assertions and skips look like in each language.

It only reads. Alignment, the edit checks, the scan and the skip guard judge what it finds.
The hook imports it, so it uses nothing but the standard library and tree-sitter.
"""
