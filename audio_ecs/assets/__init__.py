"""Clips: decoding, caching, streaming and procedural sounds."""
