"""Turns a resolved view into rows, review flags and files."""
