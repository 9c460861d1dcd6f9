"""Why a sound is heard as it is, or isn't."""

import math
from dataclasses import dataclass, field

import esper

from audio_ecs.components.music import MusicState
from audio_ecs.mixer.playback import Playback, fade_gain
from audio_ecs.mixer.state import NOBODY
from audio_ecs.output.base import DeviceState
from audio_ecs.spatial.placing import SILENT_AT
from audio_ecs.spatial.rows import LINEAR, START, Row
from audio_ecs.spatial.voice_allocation import INAUDIBLE
from audio_ecs.systems.engine import Engine
from audio_ecs.systems.sounds.sound import Instance, Sound
from audio_ecs.systems.world.membership import is_alive, record_of

_MUFFLED = 0.01


@dataclass(frozen=True)
class Explanation:
    """Print it, or read its fields.

    Attributes:
        state: "real", "virtual", "paused", "waiting", "loading", "stopped" or "failed".
        reason: Why it is silent, or None if it is heard.
        gains: Each linear factor, by name. Pan, HRTF and bus effects come on top.
        distance: To the nearest listener, in the game's units, times `settings.distance_scale`.
        pitch: With Doppler.
    """

    subject: str
    state: str
    reason: str | None
    gains: dict[str, float] = field(default_factory=dict)
    distance: float | None = None
    pitch: float | None = None

    @property
    def audible(self) -> bool:
        return self.reason is None

    @property
    def gain(self) -> float:
        """The product of `gains`."""
        return math.prod(self.gains.values()) if self.gains else 0.0

    def __str__(self) -> str:
        lines = [
            f"{self.subject}: {'heard' if self.audible else f'silent: {self.reason}'}",
            f"  {'state':<16}{self.state}",
        ]
        lines += [
            f"  {name:<16}{value:.4g}" for name in ("distance", "pitch") if (value := getattr(self, name)) is not None
        ]
        for name, gain in (self.gains | {"total": self.gain} if self.gains else {}).items():
            decibels = f"{20 * math.log10(gain):6.1f}" if gain > 0 else "  -inf"
            lines.append(f"  {name + ' gain':<16}{gain:<8.3g}{decibels} dB")
        return "\n".join(lines)


def explain(engine: Engine, sound: Sound) -> Explanation:
    subject = (f"sound {sound.id}" if sound.entity is None else f"entity {sound.entity}") + f" ({sound.clip!r})"
    instance = sound.instance
    if instance is None or instance.error:
        if sound.last_error:
            return Explanation(subject, "failed", f"it failed to load or play: {sound.last_error}")
        if sound.refused:
            return Explanation(subject, "stopped", "its cue refused it: see the cue's cooldown and max_instances")
        return Explanation(subject, "stopped", "it is not playing: it has finished, was stopped or was never started")
    if instance.clip is None:
        return Explanation(subject, "loading", "its clip is still loading")
    row = engine.pool.table[instance.row]
    if not row.attached or row.requests & START:
        return Explanation(subject, "waiting", "it starts with the next tick; is the AudioSystem being processed?")
    playback = engine.pool.playback_of(instance.row)
    placed = row.positioned and sound.spatial and engine.settings.spatial
    gains = _gains(engine, sound, row, playback, placed)
    state = "paused" if playback.paused else "waiting" if playback.wait else "virtual" if row.slot == NOBODY else "real"
    reason = (
        _why_standing(engine, sound, playback)
        or _why_no_gain(engine, sound, playback)
        or (_why_unheard_there(row) if placed else None)
        or _why_no_voice(engine, instance, row, math.prod(gains.values()))
        or _why_no_output(engine)
        or _why_still_silent(sound, playback, gains)
    )
    distance = row.relation.distance if placed and row.relation.listener != NOBODY else None
    return Explanation(subject, state, reason, gains, distance, playback.pitch.target)


def explain_absence(entity: int, error: str | None) -> Explanation:
    """For an entity that has no sound. `error` is that of its music."""
    record = record_of(entity)
    if record is None or not is_alive(entity, record):
        reason = f"there is no such entity in the world {esper.current_world!r}"
    elif MusicState not in record:
        reason = "it has no AudioSource or MusicState"
    elif record[MusicState].track is None:
        reason = "its MusicState names no track"
    elif error:
        return Explanation(f"entity {entity}", "failed", f"its music failed to load: {error}")
    else:
        reason = "its music has ended, or a newer MusicState plays"
    return Explanation(f"entity {entity}", "stopped", reason)


def _gains(engine: Engine, sound: Sound, row: Row, playback: Playback, placed: bool) -> dict[str, float]:
    gains = {"source": playback.volume.value, "fade": fade_gain.run(playback)}
    if placed:
        passed = row.obstruction.passed if row.obstruction.settled else 1.0
        gains |= {"distance": row.relation.distance_gain, "cone": row.relation.cone_gain, "occlusion": passed}
    for bus in engine.mixer.tree.lineage(sound.bus) if sound.bus in engine.mixer.tree.nodes else ():
        state = engine.mixer.tree.state_of(bus.name)
        volume = state.levels.volume
        name = bus.name if bus.parent is None else f"bus {bus.name}"
        gains[name] = (volume.value if engine.renderer.is_fading(volume) else volume.target) * state.trim.target
        if bus.ducking:
            gains[f"{bus.name} ducking"] = state.levels.duck
    return gains


def _why_no_output(engine: Engine) -> str | None:
    status = engine.output.status
    return f"there is no device: {status.reason}" if status.state is DeviceState.SILENT else None


def _why_standing(engine: Engine, sound: Sound, playback: Playback) -> str | None:
    if sound.paused or sound.group_paused:
        return "it is paused" + ("" if sound.paused else " by audio.pause()")
    if sound.awaits_music:
        return "it is a stinger, and waits for music that is paused"
    if playback.paused and sound.world:
        return f"it is paused, because its world {sound.world.name!r} is not the one being processed"
    if playback.wait:
        return f"it is delayed, and starts in {playback.wait / engine.renderer.sample_rate:.3f} s"
    return "its pitch is 0" if sound.pitch == 0 else None


def _why_no_gain(engine: Engine, sound: Sound, playback: Playback) -> str | None:
    tree = engine.mixer.tree
    for bus in tree.lineage(sound.bus) if sound.bus in tree.nodes else ():
        fading = engine.renderer.is_fading(tree.state_of(bus.name).levels.volume)
        if bus.muted and not fading:
            return f"bus {bus.name!r} is muted"
        if bus.name in tree.silenced_by_solo():
            return f"bus {bus.name!r} is not soloed, and {next(b.name for b in tree.buses().values() if b.solo)!r} is"
        if not (bus.user_volume and (bus.volume or fading)):
            return f"bus {bus.name!r} has its {'volume' if bus.user_volume else 'user_volume'} at 0"
    return "its volume is 0" if sound.volume == 0 and not engine.renderer.is_fading(playback.volume) else None


def _why_still_silent(sound: Sound, playback: Playback, gains: dict[str, float]) -> str | None:
    if gains["fade"] < _MUFFLED and not playback.stopping:
        hint = "" if playback.begun else "; is the AudioSystem being processed in this world?"
        return f"it is at the start of a fade-in of {sound.fade_in:g} seconds{hint}"
    return None


def _why_unheard_there(row: Row) -> str | None:
    relation = row.relation
    if relation.listener == NOBODY:
        return "there is no listener: give an entity an active AudioListener"
    if relation.distance_gain < INAUDIBLE:
        reach = relation.max_distance * (1 if row.fields.falloff == LINEAR else SILENT_AT)
        hint = f"it is silent from {reach:.4g}" if relation.distance >= reach else "its falloff is steep"
        return (
            f"it is out of range: {relation.distance:.4g} away, and {hint} (see max_distance and AudioSystem's space)"
        )
    if relation.cone_gain < INAUDIBLE:
        return "its cone points away from the listener"
    if row.obstruction.settled and row.obstruction.passed < _MUFFLED:
        return f"it is occluded by {row.obstruction.walls} wall{'s' * (row.obstruction.walls != 1)}"
    return None


def _why_no_voice(engine: Engine, instance: Instance, row: Row, gain: float) -> str | None:
    if row.slot != NOBODY:
        return "its stream can't be decoded in time" if engine.renderer.voices[row.slot].starved else None
    if gain < INAUDIBLE:
        return "its gains together are below -100 dB"
    voices, priority = engine.pool.state.max_voices, instance.sound.priority
    return f"its voice was stolen: all {voices} went to sounds of priority above {priority}, or louder or newer"
