"""The scene format, saving and loading."""
