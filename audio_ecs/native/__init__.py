"""The means of writing kernels, and the loader of the shared library that they are compiled into."""
