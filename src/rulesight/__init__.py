"""Learn readable logic rules from images."""
