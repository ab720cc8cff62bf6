"""Syntax and checks of the rule language. Nothing here needs torch."""
