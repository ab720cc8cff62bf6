"""Finds short programs that fit, by deriving columns from the facts and searching on bits."""
