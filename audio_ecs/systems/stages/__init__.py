"""The processors that make up a tick, and their order."""
