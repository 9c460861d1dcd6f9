"""The state of playing sounds, from their rows and back into them."""

import ctypes
import math
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from pyglm import glm

from audio_ecs.assets.clip import ClipKey, Looped
from audio_ecs.dsp.interpolate import ONE
from audio_ecs.dsp.ramp import Ramp
from audio_ecs.errors import AudioError
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.state import NOBODY
from audio_ecs.native.structs import Table
from audio_ecs.scenes.format import Gains, Glide, MotionState, Section, SoundState, WallState
from audio_ecs.spatial.rows import HIGHEST_PITCH, take_all_writes
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.fields import copy_fields
from audio_ecs.systems.sounds.sound import RESTORED, Instance, Sound

S = TypeVar("S", bound=Section)

_RAMPS = {"pitch": HIGHEST_PITCH, "volume": 64_000.0, "envelope": 1.0}  # and the most that each can be


def state_of(kind: type[S], live: Any) -> S:
    """Read the fields of the same names."""
    values = (getattr(live, name) for name in kind.__struct_fields__)
    return kind(*((v.x, v.y, v.z) if isinstance(v, ctypes.Structure | glm.vec3) else v for v in values))


def set_unless_usual(state: Section, **values: Any) -> None:
    """msgspec leaves a default out only if it is the very same object."""
    for name, value in values.items():
        if getattr(state, name) != value:
            setattr(state, name, value)


def write_state(state: Section, live: Any) -> None:
    for name in state.__struct_fields__:
        setattr(live, name, getattr(state, name))


def glide_of(ramp: Ramp, rate: int) -> Glide:
    return Glide(max(ramp.value, 0.0), ramp.target, ramp.frames / rate)


def ramp_of(glide: Glide, rate: int, most: float) -> Ramp:
    value, target, frames = min(glide.value, most), min(glide.target, most), round(glide.seconds * rate)
    return Ramp(value, target, frames) if frames and value != target else Ramp(target, target)


def key_of(state: SoundState) -> ClipKey | None:
    if isinstance(state.clip, list):
        return tuple(state.clip)
    return Looped(state.clip, *state.loop_points) if state.clip and state.loop_points else state.clip


def _where(flags: NDArray[np.bool_]) -> list[int]:
    return flags.nonzero()[0].tolist()


def capture(sounds: Sounds, instances: list[Instance], playbacks: Table[Playback]) -> list[SoundState]:
    """All but whose sound each is, and its clip. Most are at their defaults, so columns find the others."""
    rate, table, now = sounds.pool.renderer.sample_rate, sounds.pool.table, playbacks.memory
    rows = table.memory[[instance.row for instance in instances]]
    states = [
        SoundState(playhead=playhead, wrapped=wrapped)
        for playhead, wrapped in zip((now["position"] / ONE / rate).tolist(), now["wrapped"].tolist(), strict=True)
    ]
    for name in _RAMPS:
        usual = 1.0 if name == "envelope" else rows["fields"][name]
        for index in _where((now[name]["value"] != usual) | (now[name]["frames"] != 0)):
            setattr(states[index], name, glide_of(getattr(playbacks[index], name), rate))
    for index in _where(~now["begun"] | now["stopping"] | now["equal_power"] | (now["stop_wait"] != 0)):
        state, playback, instance = states[index], playbacks[index], instances[index]
        state.begun, state.stopping, state.reason = playback.begun, playback.stopping, instance.reason
        set_unless_usual(state, wait=playback.wait / rate, turning_power=min(playback.turning_power, 1.0))
        if playback.stop_wait:
            state.stop_wait, state.stop_fade = playback.stop_wait / rate, playback.stop_fade / rate
        if not (rows["attached"][index] or instance.state is RESTORED):
            state.playhead, state.travels = instance.seek_to, table[instance.row].travels
    for name in ("volume_scale", "pitch_scale"):
        for index in _where((scales := rows["fields"][name]) != 1):
            setattr(states[index], name, float(scales[index]))
    for index in _where(rows["level"] != rows["fields"]["volume"].astype(np.float32)):
        states[index].level = max(table[instances[index].row].level, 0.0)
    for index in _where(rows["favoured"]):
        row, states[index].favoured = table[instances[index].row], True
        if row.seamless or (row.slot != NOBODY and sounds.pool.renderer.voices[row.slot].heard):
            states[index].gains = state_of(Gains, row.former_mix if row.seamless else row.mix)
        if row.obstruction.settled and (row.obstruction.measured or row.obstruction.passed < 1):
            states[index].walls = state_of(WallState, row.obstruction)
    for index in _where(~rows["favoured"] & (rows["obstruction"]["age"] > 0)):  # they await the game's raycast
        states[index].walls = state_of(WallState, table[instances[index].row].obstruction)
    motion = rows["motion"]
    at_rest = motion["resting"] & (motion["position"] == rows["pose"]["position"])
    for index in _where(motion["known"] & ~at_rest):
        states[index].motion = state_of(MotionState, table[instances[index].row].motion)
    return states


class Restorer:
    """Gives sounds their rows. They stand still until `Sounds` gives them their clips, at the next tick."""

    def __init__(self, sounds: Sounds) -> None:
        self._sounds = sounds
        self._restored: list[tuple[Instance, SoundState]] = []

    def add(self, sound: Sound, state: SoundState, key: ClipKey) -> Instance:
        sounds = self._sounds
        instance, row = sounds.add_instance(sound, key, 0)
        instance.seek_to, instance.exact, instance.reason = state.playhead, state.playhead is not None, state.reason
        fields = row.written
        if state.volume_scale != 1 or state.pitch_scale != 1:
            fields.volume_scale, fields.pitch_scale = state.volume_scale, state.pitch_scale
        try:
            copy_fields(vars(sound.source), fields, sounds.buses)
            instance.clip = sounds.clips.fetch(key, True)
        except AudioError as error:
            sounds.fail(instance, str(error))
            return instance
        if state.cue and state.cue in sounds.cues.by_name:
            now, last_start = sounds.pool.renderer.time, sounds.cues.histories[state.cue].last_start
            began = now - (state.playhead or 0.0) / (sound.pitch * state.pitch_scale or 1.0)
            # A loop or a pause makes that seem later than it was, which would lengthen the cue's cooldown.
            began = min(began, last_start) if last_start > -math.inf else began
            instance.cue, instance.due = state.cue, now + state.wait if state.wait else began
            instance.makes_way_at = now + state.stop_wait if state.stop_wait else None
            sounds.cues.schedule(instance, state.cue)
        self._restored.append((instance, state))
        return instance

    def finish(self) -> None:
        """Once the rows have their positions."""
        pool = self._sounds.pool
        take_all_writes.run(pool.state)
        rate, memory = pool.renderer.sample_rate, pool.table.memory
        rows, states = (
            np.array([instance.row for instance, _ in self._restored], np.int64),
            [s for _, s in self._restored],
        )
        playback, motion = memory["playback"], memory["motion"]
        playheads = np.array([state.playhead or 0.0 for state in states])
        playback["position"][rows] = np.minimum(playheads * rate, 2e9) * ONE
        playback["wrapped"][rows] = [state.wrapped for state in states]
        playback["begun"][rows] = [state.begun for state in states]
        for name in _RAMPS:
            usual = 1.0 if name == "envelope" else memory["fields"][name][rows]
            playback[name]["value"][rows] = playback[name]["target"][rows] = usual
        memory["favoured"][rows] = [state.favoured for state in states]
        memory["level"][rows] = memory["fields"]["volume"][rows]
        tracked = rows[
            [state.playhead is not None and instance.sound.anchor is not None for instance, state in self._restored]
        ]
        motion["known"][tracked] = motion["resting"][tracked] = True
        motion["position"][tracked] = memory["pose"]["position"][tracked]
        for instance, state in self._unusual():
            self._finish_one(instance, state, rate)
        for instance, _ in self._restored:
            instance.state, self._sounds.pending[instance.row] = RESTORED, instance

    def _unusual(self) -> Iterator[tuple[Instance, SoundState]]:
        for instance, s in self._restored:
            timed = s.wait or s.level is not None or s.travels or s.stopping or s.stop_wait
            if (
                timed
                or s.favoured
                or s.walls
                or s.motion
                or s.pitch
                or s.volume
                or s.envelope
                or instance.sound.is_music
            ):
                yield instance, s

    def _finish_one(self, instance: Instance, state: SoundState, rate: int) -> None:
        row = self._sounds.pool.table[instance.row]
        playback = row.playback
        for name, most in _RAMPS.items():
            if glide := getattr(state, name):
                setattr(playback, name, ramp_of(glide, rate, most))
        playback.wait, playback.stopping = round(state.wait * rate), state.stopping
        playback.stop_wait, playback.stop_fade = round(state.stop_wait * rate), round(state.stop_fade * rate)
        playback.equal_power, playback.turning_power = row.equal_power, state.turning_power
        row.level = row.level if state.level is None else state.level
        row.travels, row.stop_seconds = state.travels, state.envelope.seconds if state.envelope else 0.0
        if state.gains:
            row.seamless = True
            write_state(state.gains, row.former_mix)
        if state.motion:
            write_state(state.motion, row.motion)
        if state.walls:
            row.obstruction.settled = state.favoured
            write_state(state.walls, row.obstruction)
