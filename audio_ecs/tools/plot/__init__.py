"""`audio-ecs plot`."""
