"""Explanations and statistics, for finding out what the audio is doing."""
