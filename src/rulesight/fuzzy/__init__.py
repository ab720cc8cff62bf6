"""Fuzzy connectives and aggregators on plain tensors, and the training loop."""
