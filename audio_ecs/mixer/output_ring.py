"""The ring of frames between the mixer and a device, and the two ways it is filled.

The tick pushes about a tick's worth. The device's callback takes what it needs, and mixes for itself whatever is
missing, so a late tick is never heard. It also keeps one period in reserve, which covers for a game thread
that the system sets aside while it holds the mixer's lock.
"""

import numpy as np

from audio_ecs.dsp.block import DECLICK_SECONDS, MAX_FRAMES
from audio_ecs.dsp.buffers import interleave
from audio_ecs.mixer.lock import leave, try_enter
from audio_ecs.mixer.render import mix_block
from audio_ecs.mixer.state import MixerState, Plugin
from audio_ecs.native.kernels import entry, kernel
from audio_ecs.native.memory import call, floats_at, load, swap, view
from audio_ecs.native.nap import take_nap
from audio_ecs.native.stopwatch import Stopwatch, new_stopwatch, read_stopwatch
from audio_ecs.native.structs import F64, I32, I64, Flag, Floats, Ints, Struct

_RING_FRAMES = 1 << 16
_MOST_AT_ONCE = _RING_FRAMES // 4
HEADER_BYTES = 64  # keeps the device struct aligned


class OutputRing(Struct):
    mixer: I64  # an address; with 0, the device fades out what is in the ring and then plays silence
    bridge: Plugin  # converts for a device that doesn't run at the mixer's rate
    samples: Floats  # interleaved
    read: Ints
    written: Ints
    reserve: I64  # frames
    patience: F64  # seconds that the device waits for the mixer's lock before it plays silence
    stopwatch: Stopwatch
    gain: F64  # rises to 1 on a device that joins in mid-sound, and after an underrun
    gain_step: F64
    dry: Flag  # the last callback was an underrun
    overloaded: Flag  # mixing is slower than real time, which starves the device while the ring never looks dry
    underruns: I64
    device_frames: I64  # all that the device has asked for, at its own rate
    reroutes: I64  # how often the system has moved the sound to another output
    mixed_by_tick: I64

    def pace(self, mixer_rate: int, period_seconds: float) -> None:
        """Call this before the device starts."""
        self.reserve = min(round(period_seconds * mixer_rate), _MOST_AT_ONCE)
        self.patience = period_seconds / 2
        self.gain_step = 1 / (DECLICK_SECONDS * mixer_rate)


class DeviceHeader(Struct):
    """Lies just before miniaudio's device struct, which is all that its callbacks are given."""

    ring: I64  # an address
    reroute_notice: I32  # the kind of `_Notice` by which miniaudio tells of a reroute


class _Notice(Struct):
    device: I64  # an address
    kind: I32


def new_output_ring() -> OutputRing:
    samples, read, written = np.zeros(2 * _RING_FRAMES, np.float32), np.zeros(1, np.int64), np.zeros(1, np.int64)
    return OutputRing(samples=samples, read=read, written=written, stopwatch=new_stopwatch())


@kernel
def _queued(ring: OutputRing) -> int:
    return load(ring.written, 0) - load(ring.read, 0)


@kernel
def _mix_up_to(ring: OutputRing, mixer: MixerState, frames: int) -> int:
    """Mix one block towards `frames` in the ring, and return its length. The caller holds the mixer's lock."""
    written = load(ring.written, 0)
    at = written % _RING_FRAMES
    count = min((frames - _queued(ring) + 3) & ~3, MAX_FRAMES, _RING_FRAMES - at)
    if count <= 0:
        return 0
    mix_block(mixer, count)
    interleave(mixer.output.left, mixer.output.right, 0, count, ring.samples, at)
    swap(ring.written, 0, written + count)
    return count


@entry
def push(ring: OutputRing, mixer: MixerState, frames: int) -> None:
    """Top up the ring to `frames` beyond the reserve. While the device thread is mixing, leave the work to it."""
    goal = ring.reserve + min(frames, _MOST_AT_ONCE)
    while frames > 0 and ring.reserve <= _queued(ring) < goal and try_enter(mixer.mixer_lock):
        count = _mix_up_to(ring, mixer, goal)
        leave(mixer.mixer_lock)
        ring.mixed_by_tick += count
        frames -= count


@kernel
def _take_over(ring: OutputRing, mixer: MixerState, frames: int, patience: float) -> None:
    """See that the ring holds `frames`, unless the mixer's lock stays shut for `patience` seconds in all."""
    while _queued(ring) < frames:
        began = read_stopwatch(ring.stopwatch)
        if try_enter(mixer.mixer_lock):
            # Some devices ask for a sliver at a time, and short blocks cost more a frame.
            _mix_up_to(ring, mixer, max(frames, _queued(ring) + ring.reserve // 2))
            leave(mixer.mixer_lock)
        elif patience > 0:
            take_nap(mixer.mixer_lock.nap)
            patience -= read_stopwatch(ring.stopwatch) - began
        else:
            return


@kernel
def _hand_over(ring: OutputRing, target: Floats, at: int, frames: int, fading_out: bool) -> int:
    """Move up to `frames` out of the ring, and return how many there were."""
    read, queued, gain = load(ring.read, 0), _queued(ring), ring.gain
    count = min(frames, queued)
    step = -max(ring.gain_step, gain / max(queued, 1)) if fading_out else ring.gain_step
    for frame in range(count):
        gain = min(max(gain + step, 0.0), 1.0)
        source = 2 * ((read + frame) % _RING_FRAMES)
        target[2 * (at + frame)] = ring.samples[source] * gain
        target[2 * (at + frame) + 1] = ring.samples[source + 1] * gain
    ring.gain = gain
    swap(ring.read, 0, read + count)
    return count


@kernel
def pull(ring: OutputRing, target: Floats, frames: int) -> None:
    """Fill `target`, which starts out silent, with interleaved frames."""
    address = ring.mixer
    if not address:
        _hand_over(ring, target, 0, frames, True)
        return
    mixer = view(MixerState, address)
    ring.underruns += mixer.load > 1 and not ring.overloaded
    ring.overloaded = mixer.load > 1
    for first in range(0, frames, _MOST_AT_ONCE):
        wanted = min(frames - first, _MOST_AT_ONCE)
        _take_over(ring, mixer, wanted, 0.0 if ring.dry else ring.patience)
        dry = _queued(ring) < wanted
        _hand_over(ring, target, first, wanted, dry)
        ring.underruns += dry and not ring.dry
        ring.dry = dry
        if dry:
            ring.gain = 0.0
            return
    _take_over(ring, mixer, ring.reserve, 0.0)


@entry
def on_device(device: int, output: int, _input: int, count: I32) -> None:
    """miniaudio's data callback."""
    ring = view(OutputRing, view(DeviceHeader, device - HEADER_BYTES).ring)
    frames = count + 0  # widened to 64 bits
    ring.device_frames += frames
    if ring.bridge.function:
        call(ring.bridge.function, (ring.bridge.state, ring, output, frames))
    else:
        pull(ring, floats_at(output, 2 * frames), frames)


@entry
def on_notice(notice: _Notice) -> None:
    """miniaudio's notification callback. It may run on the audio thread, so it can't be Python."""
    header = view(DeviceHeader, notice.device - HEADER_BYTES)
    view(OutputRing, header.ring).reroutes += notice.kind == header.reroute_notice
