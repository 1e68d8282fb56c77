"""A window to a number and its evidence, one signal a file."""
