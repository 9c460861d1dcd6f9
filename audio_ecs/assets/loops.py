"""Loop points from a file's tags, and what makes a usable loop."""

from collections.abc import Mapping


def loop_within(start: int, end: int, frames: int) -> tuple[int, int] | None:
    """An end past the audio is moved back, as real files have them. An empty or reversed loop is ignored."""
    end = min(end, frames)
    return (start, end) if 0 <= start < end else None


def tagged_loop(tags: Mapping[str, str], frames: int) -> tuple[int, int] | None:
    """LOOPSTART with LOOPLENGTH or LOOPEND (the frame after the loop), in decoded frames. Either end may be absent."""
    start, length, end = (_frame_count(tags.get(name, "")) for name in ("loopstart", "looplength", "loopend"))
    if start is None and ("loopstart" in tags or not (length or end)):
        return None
    start = start or 0
    # Editors write a length or an end of zero to mean the end of the file.
    return loop_within(start, start + length if length else end or frames, frames)


def _frame_count(text: str) -> int | None:
    try:
        return int(text)
    except ValueError:
        return None
