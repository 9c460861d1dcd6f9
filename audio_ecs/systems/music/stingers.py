"""Keep waiting stingers on the beat when the music under them is paused, seeked or changes pitch."""

from collections.abc import Callable
from dataclasses import dataclass

from audio_ecs.components.music import Sync
from audio_ecs.systems.music.deck import ON_THE_BEAT, Deck
from audio_ecs.systems.sound import Sound
from audio_ecs.systems.sounds import Sounds


@dataclass
class _Appointment:
    sync: Sync
    deck: Deck
    elapsed: float
    """How far the deck will have got when the stinger starts."""
    held: bool = False


class Stingers:
    def __init__(self, sounds: Sounds, time_for: Callable[[Sync], float]) -> None:
        self._sounds, self._time_for = sounds, time_for
        self._waiting: dict[Sound, _Appointment] = {}

    def add(self, sound: Sound, sync: Sync, deck: Deck) -> None:
        self._waiting[sound] = _Appointment(sync, deck, deck.elapsed_at(sound.start_at or 0.0))

    def retime(self, soonest: float) -> None:
        for sound, appointment in list(self._waiting.items()):
            deck, planned = appointment.deck, sound.start_at or 0.0
            paused, too_late = deck.paused and not deck.over, planned <= soonest and not appointment.held
            if paused != appointment.held and not too_late:
                appointment.held = paused
                self._sounds.set_group_pause([sound], paused)
            if too_late or deck.over or not sound.playing:
                del self._waiting[sound]
            elif not paused and abs(deck.time_at(appointment.elapsed) - planned) > ON_THE_BEAT:
                sound.start_at = self._time_for(appointment.sync)
                self.add(sound, appointment.sync, deck)
