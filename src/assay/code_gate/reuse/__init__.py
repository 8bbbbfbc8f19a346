"""Keeps what earlier runs showed, so that only the tests that a change can reach need to run again."""
