"""Gets one bus from what it plays to what its `MusicState` asks for, and keeps what follows lined up."""

import itertools
import math
from collections.abc import Callable
from functools import partial

from audio_ecs.components.music import MusicState, Track
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioError
from audio_ecs.systems.music.library import Bookmark, Change, Entry, MusicLibrary
from audio_ecs.systems.music.stingers import Stingers
from audio_ecs.systems.music.timeline import FARTHEST_SECONDS, Timeline
from audio_ecs.systems.music.track_instance import ON_THE_BEAT, TrackInstance, fetch_stems
from audio_ecs.systems.sounds.control import Sounds
from audio_ecs.systems.sounds.sound import EndReason, Sound

_LINED_UP_SECONDS = 4.0
"""Joins this far ahead are in the mixer's hands, so that a stall can't delay them."""
_MOST_WAITING = 6
_REVISION_FADE = 0.05

StemMaker = Callable[..., Sound]
"""`StemSound`, whose methods need this module."""


class _Loading(Exception):
    """A track's clips aren't ready."""


class Player(Timeline):
    def __init__(self, sounds: Sounds, library: MusicLibrary, lead: float, new_stem: StemMaker) -> None:
        super().__init__(sounds, lead)
        self.new_stem = partial(new_stem, sounds, player=self)
        self._library, self.entity = library, 0
        self.seed = 0
        self.change: Change | None = None
        self.stingers = Stingers(sounds, self.time_for)
        self._unplayable: Entry | None = None
        self.last_error: str | None = None
        self._failures = 0
        self._picks: dict[tuple[int, str], str] = {}
        self._synced: tuple[Change, TrackInstance, float] | None = None
        """The last change, if it was timed by an instance, and that instance's `elapsed` at which it falls."""

    def follow(self, state: MusicState, entity: int, bookmark: Bookmark | None, is_new: bool) -> None:
        """A state that `is_new` to this bus is heard, whatever stopped or paused the music before it."""
        self.state, self.entity = state, entity
        request = self._library.request_of(state)
        if is_new and request and request.programme == self.programme:
            if self.change or any(d.entry.programme == self.programme and d.playing_stems() for d in self.instances):
                for instance in self.instances:
                    instance.lift_pauses(self.state)
            else:
                self.programme = None
        if request and request.programme != self.programme:
            self.programme, entry, offset = request.programme, None, 0.0
            if bookmark and bookmark.entry.programme == request.programme:
                entry, offset, self.seed = bookmark
            elif request.programme:
                if self._library.playlist(request.programme) and not self._adoptable(Entry(request.programme, "")):
                    self.seed = self._sounds.random.integer(2**53)
                entry = self._library.entry_at(request.programme, 0, self.seed)
            self.change, self._failures = Change(entry, request.crossfade, request.sync, offset), 0
        elif self.programme:
            self._follow_edits()
        for instance in self.instances:
            if instance.entry.programme == self.programme and instance.state is not state:
                self._hand_over(instance)
            instance.follow_state()

    def take_in_edits(self) -> None:
        """Apply the writes to the state and to the track that is playing, but start no other."""
        self.observe()
        if self.programme and (request := self._library.request_of(self.state)) and request.programme == self.programme:
            self._follow_edits()
        for instance in self.instances:
            instance.follow_state()

    def release(self) -> None:
        """Fade out, as no state is left."""
        if self.programme:
            self.programme, self.change = None, Change(None, self.state.crossfade)

    def stop(self, fade_out: float | None) -> None:
        """Stop all that plays, and withdraw all that is to come."""
        self.change, leader = None, self.current or self.instances[0]
        for instance in list(self.instances):
            if instance.begun or instance is leader:
                instance.stop(fade_out)
            else:
                instance.cancel()
                self.instances.remove(instance)

    def bookmark(self) -> Bookmark | None:
        instance = self.current
        if instance is None or instance.over:
            return None
        return Bookmark(
            instance.entry, instance.position_of(instance.elapsed_at(self._sounds.pool.renderer.time)), self.seed
        )

    def skip(self, steps: int) -> None:
        """Move along a playlist, or with no steps, start the track again."""
        # Until a transition begins, the current instance belongs to the programme before.
        own = [instance for instance in self.instances if instance.entry.programme == self.programme]
        instance = next((instance for instance in reversed(own) if instance.begun or instance.overlap is None), None)
        playlist = self._library.playlist(self.programme)
        entry = self.change.entry if self.change else instance and instance.entry
        if entry is None and self.programme and not steps:
            entry = self._library.entry_at(self.programme, 0, self.seed)
        if entry and self.programme:
            if playlist:
                entry = self._library.entry_at(self.programme, entry.step + steps, self.seed)
            elif steps:
                return
            self.change = Change(entry, playlist.crossfade if playlist else 0.0, afresh=True)

    def advance(self, wait: bool) -> None:
        """Schedule whatever has its clips. With `wait`, they load now."""
        try:
            self._retime_change()
            while self.change:
                self._carry_out(self.change, wait)
            if self.programme:
                self._drop_mistimed()
                while self.instances and self._line_up_next(wait):
                    pass
        except _Loading:
            pass
        self.stingers.retime(self.soonest)

    def replay(self, instance: TrackInstance) -> None:
        """Start an instance that was stopped or has finished over again, unless the music has moved on."""
        self.observe()
        if (
            instance is self.current
            and instance.entry.programme == self.programme
            and not (instance.leaving or self.change)
        ):
            self._cancel_waiting()
            instance.rewind()
            self._start(self.instances.pop(self.instances.index(instance)), self.soonest, 0.0, 0.0, joins=False)
        elif instance is self.current and instance.halted and instance is self.instances[-1] and not self.change:
            self.skip(0)  # it was stopped on the way to another track

    def overdue(self) -> Change | None:
        """The track that should be playing by now, if the last has ended before it was loaded."""
        last = self.instances[-1] if self.programme and self.instances else None
        if last is None or not last.over or not self._goes_on(last):
            return None
        entry = self._library.entry_after(last.entry, self.seed)
        return entry and Change(entry, 0.0, afresh=True)

    def _hand_over(self, instance: TrackInstance) -> None:
        instance.state = self.state
        for stem in instance.stems:
            stem.entity = self.entity

    def _adoptable(self, entry: Entry) -> TrackInstance | None:
        for instance in reversed(self.instances):
            same = instance.entry.programme == entry.programme or instance.entry.track == entry.track
            if same and instance.begun and not (instance.over or instance.halted):
                return instance
        return None

    def _carry_out(self, change: Change, wait: bool) -> None:
        entry, instance = change.entry, None
        adopted = self._adoptable(entry) if entry and not change.afresh else None
        if entry and not adopted:
            instance = self._prepare(entry, wait)
            if instance is None:
                self.change = change._replace(entry=self._after_failure(entry), offset=0.0)
                return
        self.change = self._unplayable = None
        self._cancel_waiting()
        time, before = self.soonest if adopted else self.time_for(change.sync), self.current
        self._synced = (change, before, before.elapsed_at(time)) if before and time > self.soonest else None
        joins = bool(before and change.crossfade == 0 and abs(time - before.ends) < 1e-6)
        for old in self.instances:
            # One that is fading already starts over with the rest, which keeps the total power level.
            if old is not adopted and not joins and (not old.leaving or time <= self.soonest):
                old.leave(time, change.crossfade)
        if entry and adopted:
            if adopted.entry.programme != entry.programme:
                adopted.entry = entry
            if adopted.leaving:
                adopted.stay(change.crossfade)
            if adopted is not self.instances[-1]:
                self.instances.append(self.instances.pop(self.instances.index(adopted)))
                adopted.begins, adopted.announced = time, adopted.elapsed_at(time)
            if adopted.state is not self.state:
                adopted.lift_pauses(self.state)
            self._hand_over(adopted)
            adopted.follow_state()
        elif instance:
            self._start(instance, time, change.crossfade, change.offset, joins and not change.offset)

    def _prepare(self, entry: Entry, wait: bool) -> TrackInstance | None:
        """None if it can't be played, which is reported."""
        sounds, state = self._sounds, self.state
        try:
            sounds.buses.node(state.bus)
            track, loops = self._library.track(entry.track), self._library.loops(entry, state.loop)
            clips = fetch_stems(sounds, track, self._files_of(track), wait)
        except AudioError as error:
            self._picks = {}
            failed = sounds.new(AudioSource(entry.track))
            failed.entity, self.last_error = self.entity, str(error)
            sounds.fail(sounds.add_instance(failed, entry.track)[0], str(error))
            sounds.clips.forget_failures()
            return None
        if clips is None:
            raise _Loading
        instance, self._failures, self._picks = TrackInstance(sounds, state, entry, track, loops), 0, {}
        instance.clips, instance.programme, self.last_error = clips, self._library.piece(entry.programme), None
        for layer, gain in zip(track.layers(), instance.gains(), strict=True):
            source = AudioSource(layer.file, volume=gain, loop=loops, paused=state.paused, bus=state.bus, spatial=False)
            instance.stems.append(self.new_stem(source, track=instance))
        return instance

    def _files_of(self, track: Track) -> list[str]:
        """A cue picks once, however many ticks its clip takes to load."""
        stems = [(index, stem.file) for index, stem in enumerate(track.layers())]
        self._picks = {stem: self._picks.get(stem) or self._sounds.cues.pick(stem[1]) for stem in stems}
        return list(self._picks.values())

    def _after_failure(self, entry: Entry) -> Entry | None:
        playlist, self._failures = self._library.playlist(entry.programme), self._failures + 1
        if playlist and self._failures < 2 * len(playlist.tracks):
            return self._library.entry_after(entry, self.seed)
        return None

    def _start(self, instance: TrackInstance, time: float, fade_in: float, offset: float, joins: bool) -> None:
        for stem in instance.stems:
            stem.source.fade_in = fade_in
        instance.start(time, offset, joins)
        instance.begun = time <= self._sounds.pool.renderer.time
        self.instances.append(instance)

    def _cancel_waiting(self, keep_change: bool = False) -> None:
        """Drop the instances that haven't begun, or only those lined up, and the fade-out that was to make way."""
        for instance in [
            instance
            for instance in self.instances
            if not (instance.begun or (keep_change and instance.overlap is None))
        ]:
            instance.cancel()
            self.instances.remove(instance)
        last = self.instances[-1] if self.instances else None
        if last is None or (keep_change and last.stem_instances[0].reason is not EndReason.FINISHED):
            return
        if last.leaving and last.leaves_at > self._sounds.pool.renderer.time:
            last.stay(last.stems[0].fade_in)

    def _retime_change(self) -> None:
        """A seek or a change of pitch moves the beat or the end that a change is waiting for."""
        if self._synced is None or self.change:
            return
        change, before, elapsed = self._synced
        time = (
            self.instances[self.instances.index(before) + 1].begins
            if before in self.instances[:-1]
            else before.leaves_at
        )
        if before is not self.current or before.over or before.halted:
            self._synced = None
        elif not before.paused and self.soonest < time < math.inf and abs(before.time_at(elapsed) - time) > ON_THE_BEAT:
            self.change = change._replace(afresh=True)

    def _drop_mistimed(self) -> None:
        """A seek, a stop or a change of pitch moves the end that the next instance was lined up for."""
        slack = 1.5 / self._sounds.pool.renderer.sample_rate
        for before, instance in itertools.pairwise(self.instances):
            if not instance.begun and instance.overlap is not None:
                due = before.ends - instance.overlap
                if before.halted or (abs(instance.begins - due) > slack and max(due, instance.begins) > self.soonest):
                    self._cancel_waiting(keep_change=True)
                    return

    def _goes_on(self, instance: TrackInstance) -> bool:
        return instance.entry.programme == self.programme and not (instance.halted or instance.leaving)

    def _line_up_next(self, wait: bool) -> bool:
        last, soonest = self.instances[-1], self.soonest
        if last.ends > soonest + FARTHEST_SECONDS or not self._goes_on(last) or last.paused or self.state.paused:
            return False
        waiting = sum(not instance.begun for instance in self.instances)
        if waiting >= _MOST_WAITING or (waiting and last.ends > soonest + _LINED_UP_SECONDS):
            return False
        if self._unplayable:
            entry = self._after_failure(self._unplayable)
        else:
            entry = self._library.entry_after(last.entry, self.seed)
        if entry is None:
            return False
        instance = self._prepare(entry, wait)
        self._unplayable = None if instance else entry
        if instance:
            playlist, left = self._library.playlist(self.programme), last.ends - soonest
            longest = max(0.0, min(last.clip.duration / 2, instance.clips[0][1].duration / 2, left))
            instance.overlap = overlap = min(playlist.crossfade, longest) if playlist else 0.0
            if overlap:
                last.leave(last.ends - overlap, overlap, EndReason.FINISHED)
            self._start(instance, max(last.ends - overlap, soonest), overlap, 0.0, joins=left >= 0 and not overlap)
        return True

    def _follow_edits(self) -> None:
        """Every field of a track or playlist is live."""
        instance, library = self.current, self._library
        if (
            instance is None
            or instance.over
            or instance.halted
            or instance.entry.programme != self.programme
            or self.change
        ):
            return
        track = library.piece(instance.entry.track)
        if not isinstance(track, Track) or any(not d.begun and d.overlap is None for d in self.instances):
            return
        programme, loops = library.piece(instance.entry.programme), library.loops(instance.entry, self.state.loop)
        if loops == instance.loops and programme is instance.programme and track is instance.track:
            return
        instance.programme, self._unplayable = programme, None
        if self.instances[-1].overlap is not None:
            self._cancel_waiting()
        if loops != instance.loops:
            instance.stems[0].loop = instance.loops = loops
        if not instance.is_recording_of(track):
            position = instance.position_of(instance.elapsed_at(self.soonest))
            self.change = Change(instance.entry, _REVISION_FADE, offset=position, afresh=True)
        elif track is not instance.track:
            instance.revise(track)
