"""Every input format, read into scenes."""
