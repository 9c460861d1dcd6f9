"""Turn `MusicState` into sounds: a director picks a state for each bus, whose player lines up instances."""
