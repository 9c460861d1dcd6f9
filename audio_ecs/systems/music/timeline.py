"""The tracks that play on one bus, or are lined up to, and the times of their beats and ends."""

import math
from collections.abc import Iterator

from audio_ecs.components.music import MusicState, Sync
from audio_ecs.systems.music.track_instance import TrackInstance
from audio_ecs.systems.sounds.control import Sounds

FARTHEST_SECONDS = 1e6
"""At a pitch near 0, a track's end is later than the clock can count."""
_KEPT_SECONDS = 1.0
_MOST_BEATS_IN_A_BAR = 65


class Timeline:
    """`instances` are in the order in which they begin. `lead` is the seconds of notice that the mixer needs."""

    def __init__(self, sounds: Sounds, lead: float) -> None:
        self._sounds, self._lead = sounds, lead
        self.state = MusicState()
        self.programme: str | None = None
        """The playlist, or the first of a chain of tracks, that the state asks for."""
        self.instances: list[TrackInstance] = []

    @property
    def current(self) -> TrackInstance | None:
        """The latest instance that the mixer has begun."""
        return next((instance for instance in reversed(self.instances) if instance.begun), None)

    @property
    def soonest(self) -> float:
        """The first time for which something can still be scheduled."""
        return self._sounds.pool.renderer.time + self._lead

    def observe(self) -> None:
        playing = [instance for instance in self.instances if not instance.over]
        clock, playbacks, _ = self._sounds.pool.read_back([instance.stem_instances[0].row for instance in playing])
        for instance, playback in zip(playing, playbacks, strict=True):
            instance.observe(clock, playback)
        if len(playing) < len(self.instances):
            for instance in self.instances:
                if instance.over:
                    instance.observe(clock, None)
                    if not instance.begun:
                        instance.cancel()
            last, recent = self.programme and self.current, self.soonest - _KEPT_SECONDS
            self.instances = [
                d
                for d in self.instances
                if not d.over or (d.begun and (d is last or d.ends > recent or d.playing_stems()))
            ]

    def is_led_by(self, instance: TrackInstance) -> bool:
        self.observe()
        return not instance.over and instance is (self.current or next(iter(self.instances), None))

    def heard_instance(self, heard: float) -> TrackInstance | None:
        """The current track at that time, unless it has ended or is fading to nothing."""
        if not self.instances:
            return None
        instance = next(
            (instance for instance in reversed(self.instances) if instance.begins <= heard), self.instances[0]
        )
        return None if instance is self.instances[-1] and min(instance.ends, instance.leaves_at) <= heard else instance

    def beat_times(self, bars: bool) -> Iterator[float]:
        """Of each beat or bar that can still be met, across the transitions that are scheduled."""
        after = self.soonest
        for instance, until in self.spans():
            if instance.tempo is None or until <= after or instance.over or instance.paused:
                continue
            since_bar = 0
            for elapsed, beat in instance.beats_from(instance.elapsed_at(max(after, instance.begins))):
                since_bar = since_bar + 1 if instance.tempo.bar_of(beat)[1] else 0
                if (time := instance.time_at(elapsed)) >= until or (bars and since_bar > _MOST_BEATS_IN_A_BAR):
                    break
                if not (bars and since_bar):
                    yield time

    def spans(self) -> Iterator[tuple[TrackInstance, float]]:
        """Each instance, and the time at which the next takes over its beat."""
        takeovers = [instance.begins - 0.001 for instance in self.instances[1:]]
        return zip(self.instances, [*takeovers, math.inf], strict=False)

    def time_for(self, sync: Sync) -> float:
        soonest, instance = self.soonest, self.current
        if sync is Sync.NOW or instance is None or instance.over or instance.paused or self.state.paused:
            return soonest
        end = max(soonest, instance.next_end(soonest))
        if sync is not Sync.TRACK_END:
            end = next(self.beat_times(bars=sync is Sync.BAR), end if instance.tempo else soonest)
        return min(end, soonest + FARTHEST_SECONDS)
