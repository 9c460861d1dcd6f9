"""What PyInstaller can't tell from the imports."""

from audio_ecs.native.library import library_path, read_manifest

_library = library_path()

binaries = [(str(_library), "audio_ecs/native")]

# With these sources beside it, a frozen game too refuses a library that was built from others.
module_collection_mode = {
    path.removesuffix(".py").replace("/", "."): "pyz+py"
    for path in read_manifest(_library)
    if not path.endswith("__init__.py")
}

hiddenimports = ["_cffi_backend"]  # miniaudio's extension module imports it from C

# The extras are large, and FFmpeg has licence terms of its own. A game asks for one with `--hidden-import`.
excludedimports = ["av", "h5py", "matplotlib"]
