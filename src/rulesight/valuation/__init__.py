"""Valuation functions, their registry, and the valuation tensor that they fill."""
