"""`audio-ecs demo`."""
