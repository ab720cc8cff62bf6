"""Objects, their attributes and their labels."""
