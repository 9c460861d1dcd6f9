"""The part of a saved game that holds what is under way, such as playheads and fades."""
