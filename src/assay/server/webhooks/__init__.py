"""Webhooks, which tell chat rooms and other receivers of escalations."""
