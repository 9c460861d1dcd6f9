"""The table of all sounds, and the kernels that place them, allocate voices and publish them to the mixer."""
