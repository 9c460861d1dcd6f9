"""The tree of buses, with their effects and snapshots."""
