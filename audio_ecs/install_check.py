"""Importing this refuses an install that can't work, before some other import fails with an obscure error."""

import esper

from audio_ecs.native.library import load_library

if not (3, 9) <= tuple(int(part) for part in esper.version.split(".")[:2]) < (4, 0):
    raise ImportError(
        f"audio_ecs needs esper 3.9 or a later 3.x, but {esper.version} is installed. Run "
        '`python -m pip install "esper>=3.9,<4"`. Since esper 3, the methods of `World` are functions of the module.'
    )

load_library()
