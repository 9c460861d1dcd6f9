"""An audio file's undecoded bytes, on disk or in memory."""

import io
import os
import stat
import sys
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from audio_ecs.errors import ClipError

OPEN_FILES_ARE_LOCKED = sys.platform == "win32"
"""There, no program can replace or delete a file that is open."""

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
        self._stamp: tuple[int, int] | None = None
        self.is_let_go = False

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

    def let_go(self) -> None:
        """Close the file on disk until `reopen`, if keeping it open would lock it."""
        if OPEN_FILES_ARE_LOCKED and self._bytes is None and not self.stream.closed:
            self._stamp, self.is_let_go = self._stamp or self._current_stamp(), True
            self.stream.close()

    def reopen(self) -> None:
        if self.is_let_go and self.path:
            self.stream, self.is_let_go = self._open(self.path), False
            if self._current_stamp() != self._stamp:
                raise self.error("it was truncated or changed while it was being streamed")

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self.stream.fileno())
        return status.st_mtime_ns, status.st_size

    def close(self) -> None:
        self.stream.close()
        self._bytes = None
