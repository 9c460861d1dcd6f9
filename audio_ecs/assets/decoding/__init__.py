"""From a file's bytes to a `Reader`: one module for each format, and what they share."""
