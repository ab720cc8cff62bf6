"""Draws Kandinsky figures, and samples the positives and near misses of a rule."""
