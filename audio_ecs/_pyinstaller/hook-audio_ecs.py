"""What PyInstaller can't tell from the imports."""

from audio_ecs.dsp.cache import KERNEL_PACKAGES

hiddenimports = ["_cffi_backend"]  # miniaudio's extension module imports it from C

# The extras are large, and FFmpeg has licence terms of its own. A game asks for one with `--hidden-import`.
excludedimports = ["av", "h5py", "matplotlib"]

# The cache is named after these sources, so a rebuilt game compiles again only if the kernels have changed.
module_collection_mode = {f"audio_ecs.{package}": "pyz+py" for package in KERNEL_PACKAGES}
