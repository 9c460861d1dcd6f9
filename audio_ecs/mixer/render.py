"""The render loop: one block of voices, through the bus tree, to the limited output."""

import math

from audio_ecs.dsp.block import MAX_FRAMES, Block
from audio_ecs.dsp.buffers import accumulate, interleave, peak_and_energy, silence
from audio_ecs.dsp.limiter import limit
from audio_ecs.dsp.ramp import Ramp, aim, move
from audio_ecs.mixer.lock import enter, leave
from audio_ecs.mixer.state import MASTER, NOBODY, BusSettings, BusState, MixerState, Routing
from audio_ecs.mixer.voice import render_voice
from audio_ecs.native.kernels import entry, inlined, kernel
from audio_ecs.native.memory import call, floats_at
from audio_ecs.native.stopwatch import read_stopwatch

METER_SECONDS = 0.1
_METER_FLOOR = 1e-12


@kernel
def _clear(block: Block, frames: int) -> None:
    if block.sounding:
        silence(block.left, 0, block.frames)
        silence(block.right, 0, block.frames)
    block.sounding = False
    block.frames = frames


@kernel
def _add(source: Block, target: Block, start: float, end: float) -> None:
    if source.sounding:
        accumulate(source.left, target.left, 0, source.frames, start, end)
        accumulate(source.right, target.right, 0, source.frames, start, end)
        target.sounding = True


@inlined
def _render_voices(mixer: MixerState, frames: int) -> None:
    voices, used = mixer.voices, 0
    for slot in range(voices.used):
        voice = voices.slots[slot]
        if voice.active:
            render_voice(mixer, slot, frames)
            if voice.linger == 0 and voice.row == NOBODY:
                voice.active = False
                voices.first_free = min(voices.first_free, slot)
            else:
                used = slot + 1
    voices.used = used


@inlined
def _duck(mixer: MixerState, bus: BusState, settings: BusSettings, frames: int) -> None:
    levels = bus.levels
    triggered = settings.ducked_by != NOBODY
    triggered = triggered and mixer.buses[settings.ducked_by].levels.block_peak > settings.duck_threshold
    target = settings.duck_gain if triggered else 1.0
    if levels.duck != target:
        time = settings.duck_attack if target < levels.duck else settings.duck_release
        gap = (levels.duck - target) * math.exp(-frames / time)
        levels.duck = target + gap if abs(gap) > 1e-6 else target


@inlined
def _reverberate(mixer: MixerState, frames: int) -> None:
    master, wet, reverb = mixer.buses[MASTER], mixer.wet, mixer.routing.reverb
    _clear(wet, frames)
    if master.sending:
        accumulate(master.send, wet.left, 0, frames, 1.0, 1.0)
        accumulate(master.send, wet.right, 0, frames, 1.0, 1.0)
        wet.sounding = True
    call(reverb.function, (reverb.state, wet))
    _add(wet, master.block, 1.0, 1.0)


@inlined
def _finish_bus(mixer: MixerState, index: int, frames: int, meter_decay: float) -> None:
    routing, bus = mixer.routing, mixer.buses[index]
    settings, block, levels = routing.buses[index], bus.block, bus.levels
    for head in (routing.binaural, routing.fading_binaural):
        if head.function:
            call(head.function, (head.state, index, block))
    if index == MASTER and routing.reverb.function:
        _reverberate(mixer, frames)
    if settings.effects.function:
        call(settings.effects.function, (settings.effects.state, block))

    start, left_behind = levels.volume.value * bus.trim.value * levels.duck, bus.handover.value
    for ramp in (levels.volume, bus.trim, bus.handover):
        move(ramp, frames)
    _duck(mixer, bus, settings, frames)
    end = levels.volume.value * bus.trim.value * levels.duck
    parent = mixer.output if index == MASTER else mixer.buses[settings.parent].block
    _add(block, parent, start * (1 - left_behind), end * (1 - bus.handover.value))
    if left_behind > 0 and settings.former_parent != NOBODY:
        _add(block, mixer.buses[settings.former_parent].block, start * left_behind, end * bus.handover.value)
    if bus.sending:
        if index != MASTER:
            accumulate(bus.send, mixer.buses[settings.parent].send, 0, frames, start, end)
            mixer.buses[settings.parent].sending = True
        silence(bus.send, 0, frames)
        bus.sending = False

    peak = mean_square = 0.0
    if block.sounding:
        left_peak, left_energy = peak_and_energy(block.left, frames)
        right_peak, right_energy = peak_and_energy(block.right, frames)
        peak, mean_square = max(left_peak, right_peak) * end, (left_energy + right_energy) * end * end / (2 * frames)
    levels.block_peak = peak
    levels.peak = max(peak, levels.peak * meter_decay)
    levels.mean_square = mean_square + (levels.mean_square - mean_square) * meter_decay
    if not _METER_FLOOR < levels.mean_square < math.inf:
        levels.peak = levels.mean_square = 0.0
    bus.in_use = block.sounding


@kernel
def _narrow(block: Block, width: Ramp) -> None:
    start = width.value
    move(width, block.frames)
    for index in range(block.frames):
        part = start + (width.value - start) * index / block.frames
        middle, side = (block.left[index] + block.right[index]) / 2, (block.left[index] - block.right[index]) / 2
        block.left[index], block.right[index] = middle + side * part, middle - side * part


@kernel
def _take_over_from_outgoing(mixer: MixerState) -> None:
    output, outgoing, delay = mixer.output, mixer.outgoing, mixer.limiter.delay_frames
    for index in range(min(output.frames, outgoing.frames - mixer.outgoing_played)):
        at = mixer.outgoing_played
        part = max(at - delay, 0) / (outgoing.frames - delay)
        output.left[index] = output.left[index] * part + outgoing.left[at] * (1 - part)
        output.right[index] = output.right[index] * part + outgoing.right[at] * (1 - part)
        mixer.outgoing_played += 1
    output.sounding = True


@kernel
def mix_block(mixer: MixerState, frames: int) -> None:
    """Leave the next frames in `mixer.output`. The caller holds the mixer's lock."""
    routing, output, began = mixer.routing, mixer.output, read_stopwatch(mixer.stopwatch)
    _clear(output, frames)
    for index in routing.order:
        _clear(mixer.buses[index].block, frames)
    _render_voices(mixer, frames)
    meter_decay = math.exp(-frames / (METER_SECONDS * mixer.sample_rate))
    for index in routing.order:
        _finish_bus(mixer, index, frames, meter_decay)

    width = 0.0 if routing.mono else 1.0
    if mixer.width.target != width:
        aim(mixer.width, width, mixer.declick_frames if output.sounding else 0)
    if mixer.width.value < 1 or mixer.width.frames:
        _narrow(output, mixer.width)
    limit(mixer.limiter, output)
    if mixer.outgoing_played < mixer.outgoing.frames:
        _take_over_from_outgoing(mixer)
    mixer.clock += frames
    load = (read_stopwatch(mixer.stopwatch) - began) * mixer.sample_rate / frames
    mixer.load = load + (mixer.load - load) * meter_decay


@entry
def reroute(mixer: MixerState, routing: Routing) -> None:
    """Replace the routing. New gains glide, except on a bus that is silent."""
    enter(mixer.mixer_lock)
    for index in routing.order:
        bus, settings = mixer.buses[index], routing.buses[index]
        frames = mixer.glide if bus.in_use else 0
        if bus.levels.volume.target != settings.volume:
            aim(bus.levels.volume, settings.volume, settings.volume_frames or frames)
        if bus.trim.target != settings.trim:
            aim(bus.trim, settings.trim, frames)
        if bus.in_use and settings.parent != mixer.routing.buses[index].parent:
            bus.handover.value = 1.0
            aim(bus.handover, 0.0, frames)
    mixer.routing = routing
    leave(mixer.mixer_lock)


@entry
def mix_into(mixer: MixerState, target_address: int, frames: int) -> None:
    """Mix interleaved frames into the floats at an address, or drop them if it is 0."""
    target = floats_at(target_address, 2 * frames)
    for first in range(0, frames, MAX_FRAMES):
        count = min(MAX_FRAMES, frames - first)
        enter(mixer.mixer_lock)
        mix_block(mixer, count)
        if target_address:
            interleave(mixer.output.left, mixer.output.right, 0, count, target, first)
        leave(mixer.mixer_lock)
