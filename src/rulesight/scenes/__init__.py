"""Objects, their attributes, and the folders and files that hold them."""
