"""The guard knows what an agent must leave alone, and what a tool call would touch.

A hook runs it before every call. So it imports little, not even `typing`, and loads the rest only when it is needed.
"""
