"""A learned or written program with all it needs to predict, and the run folder that holds it."""
