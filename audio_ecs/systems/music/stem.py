"""The handle on one stem of the music."""

from collections.abc import Callable
from typing import Any

from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioValueError
from audio_ecs.systems.music.player import Player
from audio_ecs.systems.music.track_instance import TrackInstance
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.sound import Sound


def _together(method: Callable[..., None]) -> Callable[..., None]:
    """All that the method does is heard from one sample."""
    return lambda stem, *arguments, **named: stem._sounds.in_batch(lambda: method(stem, *arguments, **named))


class StemSound(Sound):
    """Whatever the game does to one stem is done to them all, from the same sample.

    Pausing or stopping the current track also affects the one that is fading out, and those that are to come.
    """

    __slots__ = ("_sounds", "player", "track")

    def __init__(self, sounds: Sounds, source: AudioSource, player: Player, track: TrackInstance) -> None:
        super().__init__(sounds, source, sounds.next_id())
        self._sounds, self.player, self.track = sounds, player, track
        self.entity, self.is_music = player.entity, True

    @property
    def _lined_up(self) -> bool:
        return not self.track.begun and self.track.overlap is not None

    def _all_the_music(self) -> list[Sound]:
        tracks = self.player.instances if self.player.is_led_by(self.track) else [self.track]
        return [stem for track in tracks for stem in track.stems]

    @_together
    def _write(self, name: str, value: Any) -> None:
        if name in ("clip", "on_finish"):
            raise AudioValueError(f"music has no {name} to set; its MusicState says what plays")
        if name != "playing":
            stems = [self] if name == "volume" else self._all_the_music() if name == "paused" else self.track.stems
            for stem in stems:
                self._sounds.write(stem, name, value)
        elif not AudioSource.check_field(name, value):
            self.stop()
        elif not (self.playing or self._sounds.closed):
            self.player.replay(self.track)

    @_together
    def resume(self) -> None:
        self._sounds.set_group_pause(self._all_the_music(), False)
        self.paused = False

    @_together
    def stop(self, fade_out: float | None = None) -> None:
        (self.player if self.player.is_led_by(self.track) else self.track).stop(fade_out)

    @_together
    def restart(self) -> None:
        self.seek(0) if self.playing else self.play()
        self.resume()

    @_together
    def seek(self, seconds: float) -> None:
        for stem in self.track.stems:
            Sound.seek(stem, seconds)
        self.track.sought = True


def _stem_field(name: str) -> property:
    field: property = getattr(Sound, name)
    return field.setter(lambda stem, value: stem._write(name, value))


for _name in AudioSource.kinds:
    setattr(StemSound, _name, _stem_field(_name))
