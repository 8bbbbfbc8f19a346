"""Skills as archives that can be rebuilt and checked, and the skill that answers a recovery request."""
