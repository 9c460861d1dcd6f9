"""`audio.console`: commands for a game's own console."""

import inspect
import shlex
from collections.abc import Callable
from functools import partial

import esper
from pyglm import glm

from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.errors import AudioError, AudioValueError, suggestion
from audio_ecs.output.device import DeviceOutput
from audio_ecs.systems.controls import Controls
from audio_ecs.systems.sounds.sound import Sound
from audio_ecs.systems.world.membership import record_of

_PREFIX = "audio_"
_MOST_LINES = 40
_LONGEST_LINE = 4096
_SWITCHES = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}


def _number(word: str) -> float:
    try:
        if abs(value := float(word)) < 1e12:
            return value
    except ValueError:
        pass
    raise AudioValueError(f"{word!r} is not a number such as 0.5")


def _point(words: tuple[str, ...]) -> glm.vec3:
    if len(words) not in (2, 3):
        raise AudioValueError("give 2 or 3 numbers")
    return glm.vec3(*map(_number, (*words, "0")[:3]))


def _shown(vector: glm.vec3) -> str:
    return " ".join(f"{round(part, 4) + 0:g}" for part in vector.to_list())


def _table(lines: list[str], nothing: str) -> str:
    more = [f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else []
    return "\n".join(lines[:_MOST_LINES] + more) or nothing


class Console:
    def __init__(self, audio: Controls) -> None:
        self._audio = audio
        # Each command's arguments, what it does, and how.
        self._commands: dict[str, tuple[str, str, Callable[..., str]]] = {
            "info": ("", "the device, voices and load", self._info),
            "master": ("[volume]", "the player's master volume", partial(self._volume, "master")),
            "sfx": ("[volume]", "the same for effects", partial(self._volume, "sfx")),
            "music": ("[volume]", "the same for music", partial(self._volume, "music")),
            "volume": ("BUS [volume]", "the same for any bus", self._volume),
            "play": ("CLIP [x y [z]]", "play a clip or cue, at a position or with none", self._play),
            "stop": ("ID", "stop a sound", self._stop),
            "stop_all": ("", "stop every sound", self._stop_all),
            "list": ("", "the loaded clips", self._list),
            "sources": ("", "the sounds that are playing, with their ids", self._sources),
            "explain": ("ID", "why a sound is heard as it is", lambda id: str(audio.explain(self._sound(id)))),
            "listener_position": ("[x y [z]]", "where the listener is", self._position),
            "listener_orientation": ("[x y [z]]", "the direction that it faces", self._orientation),
            "doppler": ("[scale]", "the Doppler scale", partial(self._setting, "doppler_scale")),
            "distance_scale": ("[scale]", "the distance scale", partial(self._setting, "distance_scale")),
            "3d": ("[on|off]", "whether positions count", self._spatial),
            "reset": ("", "restore the default settings and volumes", self._reset),
            "reopen": ("", "connect to the device afresh", self._reopen),
            "help": ("", "this list", self._help),
        }

    def run(self, line: str) -> str:
        if not isinstance(line, str) or len(line) > _LONGEST_LINE:
            return f"a command is a line of text, of at most {_LONGEST_LINE} characters"
        reader = shlex.shlex(line, posix=True)
        reader.whitespace_split, reader.commenters, reader.escape, reader.quotes = True, "", "", '"'
        try:
            command, *words = [*reader] or ["help"]
        except ValueError:
            return "a quotation mark is not closed"
        name = command.lower().removeprefix(_PREFIX)
        if name not in self._commands:
            nearest = suggestion(_PREFIX + name, [_PREFIX + known for known in self._commands])
            return f"there is no command {command!r}{nearest or ';'} audio_help lists them"
        arguments, _, action = self._commands[name]
        usage = f"usage: {_PREFIX}{name} {arguments}".strip()
        try:
            inspect.signature(action).bind(*words)
        except TypeError:
            return usage
        try:
            return action(*words)
        except AudioError as error:
            return f"{error}\n{usage}"

    def _help(self) -> str:
        return "\n".join(f"{f'{_PREFIX}{name} {words}':<40}{does}" for name, (words, does, _) in self._commands.items())

    def _info(self) -> str:
        audio, stats = self._audio, self._audio.stats
        device = ", ".join(filter(None, (stats.device.state, stats.device.device, stats.device.reason)))
        return (
            f"device: {device}; {audio.output.sample_rate} Hz, latency {stats.latency * 1000:.0f} ms\n"
            f"voices: {stats.real_voices} real of {audio.max_voices}, {stats.virtual_voices} virtual, "
            f"{stats.steals} steals\n"
            f"mixer: {stats.mixer_load:.1%} load, {stats.underruns} underruns\n"
            f"clips: {stats.loaded_clips}, {stats.clip_bytes / 1e6:.1f} MB\n"
            f"music: {audio.music.track or 'none'}"
        )

    def _volume(self, name: str, volume: str | None = None) -> str:
        bus = self._audio.mixer.bus(name)
        if volume is not None:
            bus.user_volume = _number(volume)
        return f"{name} volume {bus.user_volume:g}"

    def _setting(self, name: str, value: str | None = None) -> str:
        if value is not None:
            setattr(self._audio.settings, name, _number(value))
        return f"{name} {getattr(self._audio.settings, name):g}"

    def _spatial(self, switch: str | None = None) -> str:
        if switch is not None:
            if switch.lower() not in _SWITCHES:
                raise AudioValueError(f"{switch!r} is neither on nor off")
            self._audio.settings.spatial = _SWITCHES[switch.lower()]
        return f"3d {'on' if self._audio.settings.spatial else 'off'}"

    def _play(self, clip: str, *position: str) -> str:
        return f"playing {clip} as sound {self._audio.play(clip, at=_point(position) if position else None).id}"

    def _sound(self, number: str) -> Sound:
        sound = next((sound for sound in self._audio.sounds() if str(sound.id) == number), None)
        if sound is None:
            raise AudioValueError(f"no sound with the id {number!r} is playing; audio_sources lists them")
        return sound

    def _stop(self, number: str) -> str:
        self._sound(number).stop()
        return f"stopped sound {number}"

    def _stop_all(self) -> str:
        self._audio.stop()
        return "stopped all sounds"

    def _list(self) -> str:
        return _table([clip.summary for clip in self._audio.clips], "no clips are loaded")

    def _sources(self) -> str:
        def line(sound: Sound) -> str:
            owner = "" if sound.entity is None else f", entity {sound.entity}"
            place = "" if sound.at is None else f", at {_shown(sound.at)}"
            return f"{sound.id}: {sound.clip} on {sound.bus}, {self._audio.explain(sound).state}{owner}{place}"

        sounds = sorted(self._audio.sounds(), key=lambda sound: sound.virtual)
        return _table([line(sound) if n < _MOST_LINES else "" for n, sound in enumerate(sounds)], "nothing is playing")

    def _listener(self) -> Transform:
        """One that the console can move."""
        for entity, listener in sorted(esper.get_component(AudioListener), key=lambda pair: pair[0]):
            anchor = self._audio.engine.poses.anchor_in(record_of(entity) or {})
            if listener.active and isinstance(anchor, Transform):
                return anchor
        raise AudioValueError("no active listener is placed by a Transform")

    def _pose(self) -> tuple[glm.vec3, glm.quat]:
        try:
            listener = self._listener()
        except AudioValueError:
            if poses := self._audio.stats.listeners:
                return poses[0]
            raise
        return listener.position, listener.rotation

    def _position(self, *position: str) -> str:
        if position:
            self._listener().position = _point(position)
        return f"listener at {_shown(self._pose()[0])}"

    def _orientation(self, *direction: str) -> str:
        space = self._audio.space
        if direction:
            self._listener().rotation = space.facing(_point(direction))
        return f"listener facing {_shown(self._pose()[1] * space.axes()[2])}"

    def _reset(self) -> str:
        self._audio.reset_settings()
        return "settings and volumes are back at their defaults"

    def _reopen(self) -> str:
        output = self._audio.output
        if not isinstance(output, DeviceOutput):
            return "the output is offline, and has no device"
        with self._audio.engine.lock:
            output.reopen()
        return "reopening the device"
