"""The ring of frames between the mixer and a device, and the two ways it is filled.

The tick pushes about a tick's worth. The device's callback takes a period, and mixes for itself whatever is
missing, so a late tick is never heard. It also keeps one period in reserve, which covers for a game thread
that the system sets aside while it holds the gate.
"""

from audio_ecs.dsp.block import MAX_FRAMES
from audio_ecs.dsp.buffers import interleave
from audio_ecs.dsp.compiler import callback, entry, kernel
from audio_ecs.dsp.memory import call, floats_at, load, swap, view
from audio_ecs.dsp.structs import I32, I64, Floats, Ints, Struct
from audio_ecs.mixer.gate import enter, leave, nap, try_enter
from audio_ecs.mixer.state import MixerState, Plugin

RING_FRAMES = 1 << 15
PATIENCE_MICROSECONDS = 10_000
"""How long the device thread waits for the gate before it plays silence."""


class Feed(Struct):
    mixer: I64  # an address; with 0, the device plays silence
    bridge: Plugin  # converts for a device that doesn't run at the mixer's rate
    fade_frames: I64  # for a device that joins in mid-sound
    ring: Floats
    read: Ints
    written: Ints
    period: I64  # as the device last asked
    callbacks: I64
    underruns: I64
    mixed_by_tick: I64
    mixed_by_device: I64


class DeviceHeader(Struct):
    """Lies just before miniaudio's device struct, which is all that its callback is given."""

    feed: I64  # an address


HEADER_BYTES = 64  # keeps the device struct aligned


@kernel
def _mix_up_to(feed: Feed, mixer: MixerState, frames: int) -> int:
    """Mix one block towards `frames` in the ring, and return its length. The caller holds the gate."""
    written = load(feed.written, 0)
    at = written % RING_FRAMES
    count = min((frames - (written - load(feed.read, 0)) + 3) & ~3, MAX_FRAMES, RING_FRAMES - at)
    if count <= 0:
        return 0
    call(mixer.mix_block, (mixer, count))
    interleave(mixer.output.left, mixer.output.right, 0, count, feed.ring, at)
    swap(feed.written, 0, written + count)
    return count


@entry
def push(feed: Feed, mixer: MixerState, frames: int) -> None:
    """Top up the ring to `frames` beyond the reserve."""
    gate = mixer.gate
    goal = min(feed.period + frames, RING_FRAMES // 2)
    budget = frames
    while budget > 0 and 0 < feed.period <= load(feed.written, 0) - load(feed.read, 0):
        enter(gate)
        count = _mix_up_to(feed, mixer, goal)
        leave(gate)
        if count == 0:
            return
        feed.mixed_by_tick += count
        budget -= count


@kernel
def _take_over(feed: Feed, mixer: MixerState, frames: int, patience: int) -> None:
    gate = mixer.gate
    while load(feed.written, 0) - load(feed.read, 0) < frames:
        if try_enter(gate):
            feed.mixed_by_device += _mix_up_to(feed, mixer, frames)
            leave(gate)
        elif patience > 0:
            nap(gate)
            patience -= gate.nap_microseconds
        else:
            return


@kernel
def pull(feed: Feed, target: Floats, frames: int) -> None:
    """Fill `target`, which starts out silent, with interleaved frames."""
    address = feed.mixer
    if not address:
        return
    mixer, done = view(MixerState, address), 0
    feed.period = min(frames, RING_FRAMES // 4)
    while done < frames:
        wanted = min(frames - done, feed.period)
        _take_over(feed, mixer, wanted, PATIENCE_MICROSECONDS)
        read = load(feed.read, 0)
        count = min(wanted, load(feed.written, 0) - read)
        for index in range(2 * count):
            target[2 * done + index] = feed.ring[(2 * read + index) % (2 * RING_FRAMES)]
        for index in range(2 * min(count, feed.fade_frames - read)):
            target[2 * done + index] *= (read + index // 2) / feed.fade_frames
        swap(feed.read, 0, read + count)
        if count < wanted:
            feed.underruns += 1
            return
        done += count
    _take_over(feed, mixer, feed.period, 0)


@callback
def on_device(device: int, output: int, _input: int, period: I32) -> None:
    """miniaudio's data callback."""
    feed = view(Feed, view(DeviceHeader, device - HEADER_BYTES).feed)
    feed.callbacks += 1
    frames = period + 0  # widened to 64 bits
    if feed.bridge.function:
        call(feed.bridge.function, (feed.bridge.state, feed, output, frames))
    else:
        pull(feed, floats_at(output, 2 * frames), frames)
