"""Note the writes to sources, and carry them out on their sounds."""

from typing import TYPE_CHECKING, Any

from audio_ecs.components.base import Watcher
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError
from audio_ecs.spatial.rows import START
from audio_ecs.systems.sounds.anchors import POLLED_FIELDS
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.sounds.fields import write_fields
from audio_ecs.systems.sounds.sound import Sound

if TYPE_CHECKING:
    from audio_ecs.systems.sounds.registry import Sounds

_START_FIELDS = {"delay", "start_at", "fade_in"}
_OFFSET_FIELDS = {"start_offset", "random_start"}


class Writes:
    def __init__(self, sounds: "Sounds") -> None:
        self._sounds = sounds
        self.watcher: Watcher[list[Sound]] = Watcher(self._note_write, AudioSource)
        self._changed: dict[Sound, set[str]] = {}
        self._listed: dict[Sound, list[str]] = {}

    def watch_list(self, sound: Sound) -> None:
        """A list of clips may be edited in place."""
        if type(sound.source.clip) is list:
            self._listed[sound] = list(sound.source.clip)

    def apply_all(self) -> None:
        """Carry out the writes to components since the last tick."""
        for sound, names in list(self._listed.items()):
            if sound.source.clip != names:
                self._changed.setdefault(sound, set()).add("clip")
        while self._changed:
            sound = next(iter(self._changed))
            self._apply(sound, self._changed.pop(sound))

    def write(self, sound: Sound, name: str, value: Any) -> None:
        with self._sounds.lock:
            before = getattr(sound.source, name)
            if name == "bus":
                self._sounds.buses.node(value)
            setattr(sound.source, name, value)
            if id(sound.source) not in self.watcher.targets and getattr(sound.source, name) != before:
                self._note_write([sound], name)
            self.apply_to(sound)
            self._sounds.flush()

    def is_pending(self, sound: Sound, name: str) -> bool:
        return name in self._changed.get(sound, ())

    def drop(self, sound: Sound, name: str) -> None:
        self._changed.get(sound, set()).discard(name)

    def forget_list(self, sound: Sound) -> None:
        self._listed.pop(sound, None)

    def _note_write(self, sounds: list[Sound], name: str) -> None:
        for sound in sounds:
            self._changed.setdefault(sound, set()).add(name)

    def apply_to(self, sound: Sound) -> None:
        if sound in self._changed:
            self._apply(sound, self._changed.pop(sound))

    def _apply(self, sound: Sound, names: set[str]) -> None:
        source, run = sound.source, sound.run
        if source.playing and ("playing" in names or "clip" in names):
            self._sounds.start(sound)
            return
        if run is None:
            return
        row = self._sounds.pool.table[run.row]
        try:
            write_fields(run, row, {name: getattr(source, name) for name in names}, self._sounds.buses)
        except AudioValueError as error:
            self._sounds.fail(run, str(error))
        self._sounds.pool.request(run.row, row, 0 if names.isdisjoint(_START_FIELDS) else START)
        if source.loop and run.clip:
            run.clip.data.prepare_loop()
        if not names.isdisjoint(POLLED_FIELDS):
            self._sounds.anchors.attach(run.row, row, sound.anchor, source)
        if not names.isdisjoint(_OFFSET_FIELDS) and row.attached and row.starts_at > self._sounds.pool.mixer.clock:
            self._sounds.give_clip(run, row)
        if "playing" in names:
            self._sounds.stop(sound, EndReason.STOPPED)
