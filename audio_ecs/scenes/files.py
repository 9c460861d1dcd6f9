"""JSON files: read strictly, laid out for diffs, and replaced whole or not at all."""

import json
import os
import shutil
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from audio_ecs.components.base import checked
from audio_ecs.components.kinds import FilePath, PathOrName
from audio_ecs.errors import AudioError, SceneError
from audio_ecs.scenes.format import MOST_BYTES

_TOO_LARGE = f"it is larger than the limit of {MOST_BYTES >> 20} MB"
_RETRY_SECONDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


@contextmanager
def naming(path: PathOrName) -> Iterator[Path]:
    """Whatever goes wrong within is a `SceneError` that names the file."""
    name = checked("path", FilePath(), path)
    try:
        yield Path(name)
    except OSError as error:
        raise SceneError(f"{name}: {error.strerror or error}") from error
    except json.JSONDecodeError as error:
        near = error.doc[error.pos : error.pos + 20].partition("\n")[0].strip()
        where = f"line {error.lineno}, column {error.colno}, " + (f"at {near!r}" if near else "where the text stops")
        trailing = near[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(",")
        problem = "a comma comes before a closing bracket" if trailing else error.msg
        problem = "it can't have comments" if near.startswith(("//", "/*", "#")) else problem
        raise SceneError(f"{name}: not valid JSON: {problem} ({where})") from None
    except UnicodeError as error:
        raise SceneError(f"{name}: the text must be UTF-8 or UTF-16 ({error})") from None
    except RecursionError:
        raise SceneError(f"{name}: it is nested too deeply") from None
    except (AudioError, ValueError) as error:
        raise SceneError(f"{name}: {error}") from None


def read_json(path: Path) -> Any:
    if path.stat().st_size > MOST_BYTES:
        raise SceneError(_TOO_LARGE)
    text = path.read_bytes()
    with suppress(msgspec.DecodeError, UnicodeError):
        # msgspec is four times as fast, but drops a repeated key in silence. If it did, a colon has gone with it.
        data = msgspec.json.decode(text)
        if msgspec.json.encode(data).count(b":") == text.count(b":") and b"\\u003" not in text:
            return data
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise SceneError(f"{key!r} is given twice, as {' and '.join(f'{v!r:.60}' for k, v in pairs if k == key):.200}")
    return fields


def write_json(path: Path, data: dict[str, Any]) -> None:
    text = _laid_out(data, 2, b"\n") + b"\n"
    if len(text) > MOST_BYTES:
        raise SceneError(_TOO_LARGE)
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        _replace(path, draft)
    finally:
        draft.unlink(missing_ok=True)


def _replace(path: Path, draft: Path) -> None:
    """Windows refuses for as long as a virus scanner or an editor has either file open, which is usually a moment."""
    for pause in _RETRY_SECONDS:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


def _laid_out(value: Any, depth: int, newline: bytes) -> bytes:
    """One line for each entity, bus, clip or sound."""
    if not (depth and value and isinstance(value, dict | list)):
        return msgspec.json.format(msgspec.json.encode(value), indent=0)
    inner = newline + b"  "
    if isinstance(value, list):
        lines = [msgspec.json.format(msgspec.json.encode(item), indent=0) for item in value]
        return b"[" + inner + (b"," + inner).join(lines) + newline + b"]"
    lines = [
        msgspec.json.encode(key) + b": " + _laid_out(item, depth if key == "live" else depth - 1, inner)
        for key, item in value.items()
    ]
    return b"{" + inner + (b"," + inner).join(lines) + newline + b"}"
