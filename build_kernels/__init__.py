"""Compiles the kernels of audio_ecs into one shared library. It runs when the package is built, and isn't installed.

`sources` finds the kernels, `lowering` has numba turn them into LLVM's IR, which names no processor, and `linking`
makes a library of that for any of the `targets`.
"""
