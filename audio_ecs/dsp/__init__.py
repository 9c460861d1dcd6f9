"""Signal processing: the kernels, and the state that they work on."""
