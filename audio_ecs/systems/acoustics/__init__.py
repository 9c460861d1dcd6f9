"""Reverb zones, walls, HRTF, and the settings of the space."""
