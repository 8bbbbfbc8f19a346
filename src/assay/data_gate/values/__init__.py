"""Reads dates, numbers and words in free text, for the column types."""
