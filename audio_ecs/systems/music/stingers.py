"""Keep waiting stingers on the beat when the music under them is paused, seeked or changes pitch."""

from collections.abc import Callable
from dataclasses import dataclass

from audio_ecs.components.music import Sync
from audio_ecs.systems.music.track_instance import ON_THE_BEAT, TrackInstance
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.sounds.registry import Sounds
from audio_ecs.systems.sounds.sound import Sound


@dataclass
class _Scheduled:
    sync: Sync
    deck: TrackInstance
    elapsed: float
    """How far the deck will have got when the stinger starts."""


class Stingers:
    def __init__(self, sounds: Sounds, time_for: Callable[[Sync], float]) -> None:
        self._sounds, self._time_for = sounds, time_for
        self.waiting: dict[Sound, _Scheduled] = {}

    def add(self, sound: Sound, sync: Sync, deck: TrackInstance) -> None:
        self.waiting[sound] = _Scheduled(sync, deck, deck.elapsed_at(sound.start_at or 0.0))

    def restore(self, sound: Sound, sync: Sync, deck: TrackInstance) -> None:
        self.add(sound, sync, deck)
        self._hold(sound, deck)

    def retime(self, soonest: float) -> None:
        for sound, scheduled in list(self.waiting.items()):
            deck, planned, held = scheduled.deck, sound.start_at or 0.0, sound.awaits_music
            if held and deck.over:
                self._sounds.stop(sound, EndReason.STOPPED, 0.0)
            if deck.over or not sound.playing or (planned <= soonest and not held):
                del self.waiting[sound]
                continue
            self._hold(sound, deck)
            if not sound.awaits_music and (held or abs(deck.time_at(scheduled.elapsed) - planned) > ON_THE_BEAT):
                sound.start_at = self._time_for(scheduled.sync)
                self.add(sound, scheduled.sync, deck)

    def _hold(self, sound: Sound, deck: TrackInstance) -> None:
        sound.awaits_music = deck.paused or deck.stems[0].paused  # the mixer has yet to hear of a deck just loaded
        self._sounds.update_holds([sound])
