"""The algorithmic reverb."""
