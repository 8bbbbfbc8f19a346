"""Packs skills as archives that can be rebuilt and checked, and makes the skill that answers a recovery request."""
