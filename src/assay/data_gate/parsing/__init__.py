"""Turns a file into observations, without guessing."""
