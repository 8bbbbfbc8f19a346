"""Telling chat rooms and other receivers of escalations."""
