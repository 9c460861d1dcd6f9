"""An audio file's undecoded bytes, on disk or in memory."""

import io
import os
import stat
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from audio_ecs.errors import ClipError

_SHRUNK = "it was truncated while it was open"


class EncodedFile:
    """Opened by Python, whose paths hold any character on every platform, which most of miniaudio's don't.

    Nothing is memory-mapped, because touching the map of a file that has since shrunk kills the process.
    """

    def __init__(self, source: Path | bytes, label: str) -> None:
        self.label = label
        self.path = None if isinstance(source, bytes) else source
        self._bytes = source if isinstance(source, bytes) else None
        self.stream: io.BytesIO | io.BufferedReader = (
            io.BytesIO(source) if isinstance(source, bytes) else self._open(source)
        )
        self.size = self.stream.seek(0, os.SEEK_END)

    def _open(self, path: Path) -> io.BufferedReader:
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):  # opening a pipe would wait for ever
                raise self.error("it is not a file")
            return open(path, "rb")
        except FileNotFoundError:
            raise self.error("no such file") from None
        except (OSError, ValueError) as problem:
            raise self.error(f"it can't be opened ({problem})") from None

    def error(self, cause: str) -> ClipError:
        return ClipError(f"Can't load {self.label}: {cause}")

    def truncated(self, promised_size: int) -> ClipError:
        return self.error(f"it is truncated: its headers promise {promised_size} bytes, but it has {self.size}")

    def peek(self, offset: int, count: int) -> bytes:
        """Up to `count` bytes."""
        self.stream.seek(min(offset, self.size))
        return self.stream.read(max(0, min(count, self.size - offset)))

    def read_into(self, offset: int, target: NDArray[Any]) -> None:
        self.stream.seek(offset)
        if self.stream.readinto(target.data) < target.nbytes:
            raise self.error(_SHRUNK)

    def whole(self) -> bytes:
        """Read it all into memory, and let go of the file on disk."""
        if self._bytes is None:
            content = self.peek(0, self.size)
            if len(content) < self.size:
                raise self.error(_SHRUNK)
            self.stream.close()
            self._bytes, self.stream = content, io.BytesIO(content)
        return self._bytes

    def close(self) -> None:
        self.stream.close()
        self._bytes = None
