"""A clip as the mixer reads it: pages of frames at the mixer's rate.

A preloaded clip is one page. A stream is many, of which only those near a playhead are present.
"""

from audio_ecs.dsp.buffers import silence, split_channels
from audio_ecs.native.kernels import inlined, kernel
from audio_ecs.native.memory import floats_at, load
from audio_ecs.native.structs import I64, Flag, Floats, Ints, Struct

WINDOW = 2048
"""The most frames of one channel that are gathered at once."""
SECOND_CHANNEL = WINDOW + 8
_BYTES = 4


class Seam(Struct):
    """A loop's two ends as they sound when joined, which overlay the clip's own frames.

    Rate conversion spreads each frame over its neighbours, and across the wrap those are other frames than in the
    file. The loop's length is rarely a whole number of converted frames, so each side has its own copy.
    """

    before_wrap: I64  # an address
    after_wrap: I64
    before_first: I64
    after_first: I64
    frames: I64


class Samples(Struct):
    pages: Ints  # the address of each page of interleaved frames, or 0
    page_bits: I64
    first: I64  # the first page's first frame: negative, as conversion rings before a clip starts
    end: I64
    channels: I64
    streamed: Flag
    # In fixed point.
    length: I64
    loop_start: I64
    loop_end: I64
    seam: Seam


@inlined
def frame_address(samples: Samples, frame: int) -> int:
    """Where a stored frame is, or 0 if its page is absent."""
    index = frame - samples.first
    page = load(samples.pages, index >> samples.page_bits)
    return page + (index & ((1 << samples.page_bits) - 1)) * samples.channels * _BYTES if page else 0


@inlined
def _page_end(samples: Samples, frame: int) -> int:
    return min(samples.end, samples.first + (((frame - samples.first) | ((1 << samples.page_bits) - 1)) + 1))


@kernel
def is_decoded(samples: Samples, first: int, last: int) -> bool:
    first, last = min(max(first, samples.first), samples.end - 1), min(max(last, samples.first), samples.end - 1)
    return frame_address(samples, first) != 0 and frame_address(samples, last) != 0


@kernel
def _copy(address: int, channels: int, frames: int, scratch: Floats, at: int) -> None:
    if frames > 0:
        split_channels(floats_at(address, frames * channels), channels, frames, scratch, at, SECOND_CHANNEL + at)


@inlined
def frames_in_place(samples: Samples, first: int, end: int, looping: bool, wrapped: bool) -> int:
    """The address of these frames if they can be read where they lie, else 0."""
    if samples.channels > 1 or first < samples.first or end > _page_end(samples, first):
        return 0
    seam = samples.seam
    if (looping and end > seam.before_first) or (wrapped and first < seam.after_first + seam.frames):
        return 0
    return frame_address(samples, first)


@kernel
def gather(samples: Samples, first: int, end: int, looping: bool, wrapped: bool, scratch: Floats) -> None:
    """Copy frames to `scratch`, a channel at a time, with silence for those that don't exist."""
    channels, frame = samples.channels, first
    while frame < end:
        address, stop = 0, end
        if frame < samples.first:
            stop = min(end, samples.first)
        elif frame < samples.end:
            address, stop = frame_address(samples, frame), min(end, _page_end(samples, frame))
        if address:
            _copy(address, channels, stop - frame, scratch, frame - first)
        else:
            silence(scratch, frame - first, stop - frame)
            silence(scratch, SECOND_CHANNEL + frame - first, stop - frame)
        frame = stop

    seam = samples.seam
    if wrapped:
        start, stop = max(first, seam.after_first), min(end, seam.after_first + seam.frames)
        address = seam.after_wrap + (start - seam.after_first) * channels * _BYTES
        _copy(address, channels, stop - start, scratch, start - first)
    if looping:
        # A loop shorter than its seam must not overlay the intro.
        earliest = seam.before_first if wrapped else max(seam.before_first, samples.loop_start >> 32)
        start, stop = max(first, earliest), min(end, seam.before_first + seam.frames)
        address = seam.before_wrap + (start - seam.before_first) * channels * _BYTES
        _copy(address, channels, stop - start, scratch, start - first)
