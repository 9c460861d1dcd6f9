"""A sound's life from start to end, its handle, cues and events."""
