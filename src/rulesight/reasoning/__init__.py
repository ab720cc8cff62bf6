"""Differentiable forward chaining, soft rule weights and proofs."""
