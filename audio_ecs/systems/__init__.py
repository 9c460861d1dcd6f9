"""AudioSystem and its ordered processors."""
