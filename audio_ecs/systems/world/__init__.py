"""Reading esper: entities that come and go, their positions, and the listeners."""
