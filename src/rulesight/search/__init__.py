"""Proposes candidate clauses, by a search over crisp facts packed into bits."""
