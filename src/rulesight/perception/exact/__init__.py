"""Fits the exact outlines of named shapes to the patches of paint in a flat figure."""
