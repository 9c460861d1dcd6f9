"""Measures for testing a game's audio on rendered frames. The pytest fixtures are in `fixtures`."""

from audio_ecs.testing.measures import clicks, level_db, onsets, pan, pitch_hz, tone_error_db

__all__ = ["clicks", "level_db", "onsets", "pan", "pitch_hz", "tone_error_db"]
