"""Plain data that a game adds to its world. Nothing here imports the engine."""
