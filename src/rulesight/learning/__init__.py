"""Learns a program: the search proposes clauses, and gradient descent chooses and tunes."""
