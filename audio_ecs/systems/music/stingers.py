"""Keep waiting stingers on the beat when the music under them is paused, seeked or changes pitch."""

from collections.abc import Callable
from dataclasses import dataclass

from audio_ecs.components.music import Sync
from audio_ecs.systems.music.track_instance import ON_THE_BEAT, TrackInstance
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.sound import EndReason, Sound


@dataclass
class _Scheduled:
    sync: Sync
    instance: TrackInstance
    elapsed: float
    """How far the instance will have got when the stinger starts."""


class Stingers:
    def __init__(self, sounds: Sounds, time_for: Callable[[Sync], float]) -> None:
        self._sounds, self._time_for = sounds, time_for
        self.waiting: dict[Sound, _Scheduled] = {}

    def add(self, sound: Sound, sync: Sync, instance: TrackInstance) -> None:
        self.waiting[sound] = _Scheduled(sync, instance, instance.elapsed_at(sound.start_at or 0.0))

    def restore(self, sound: Sound, sync: Sync, instance: TrackInstance) -> None:
        self.add(sound, sync, instance)
        self._hold(sound, instance)

    def retime(self, soonest: float) -> None:
        for sound, scheduled in list(self.waiting.items()):
            instance, planned, held = scheduled.instance, sound.start_at or 0.0, sound.awaits_music
            if held and instance.over:
                self._sounds.stop(sound, EndReason.STOPPED, 0.0)
            if instance.over or not sound.playing or (planned <= soonest and not held):
                del self.waiting[sound]
                continue
            self._hold(sound, instance)
            if not sound.awaits_music and (held or abs(instance.time_at(scheduled.elapsed) - planned) > ON_THE_BEAT):
                sound.start_at = self._time_for(scheduled.sync)
                self.add(sound, scheduled.sync, instance)

    def _hold(self, sound: Sound, instance: TrackInstance) -> None:
        # The stem is asked too, as the mixer has yet to hear of a track that was just loaded from a save.
        sound.awaits_music = instance.paused or instance.stems[0].paused
        self._sounds.update_holds([sound])
