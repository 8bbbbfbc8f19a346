"""This folder goes on PYTHONPATH."""
