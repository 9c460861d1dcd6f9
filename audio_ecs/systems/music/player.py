"""Gets one bus from what it plays to what its `MusicState` asks for, and keeps what follows lined up."""

import itertools
import math
from collections.abc import Iterator

from audio_ecs.components.music import MusicState, Sync, Track
from audio_ecs.components.source import AudioSource
from audio_ecs.errors import AudioError
from audio_ecs.systems.music.library import Bookmark, Change, Entry, MusicLibrary
from audio_ecs.systems.music.stingers import Stingers
from audio_ecs.systems.music.track_instance import ON_THE_BEAT, TrackInstance, fetch_stems
from audio_ecs.systems.sounds.events import EndReason
from audio_ecs.systems.sounds.registry import Sounds

_LINED_UP_SECONDS = 4.0
"""Joins this far ahead are in the mixer's hands, so that a stall can't delay them."""
_MOST_WAITING = 6
_FARTHEST_SECONDS = 1e6
"""At a pitch near 0, a track's end is later than the clock can count."""
_KEPT_SECONDS = 1.0
_REVISION_FADE = 0.05
_MOST_BEATS_IN_A_BAR = 65


class _Loading(Exception):
    """A track's clips aren't ready."""


class Player:
    """`decks` are in the order in which they begin. `lead` is the seconds of notice that the mixer needs."""

    def __init__(self, sounds: Sounds, library: MusicLibrary, lead: float) -> None:
        self._sounds, self._library, self._lead = sounds, library, lead
        self.state, self.entity = MusicState(), 0
        self.programme: str | None = None
        self.seed = 0
        self.change: Change | None = None
        self.decks: list[TrackInstance] = []
        self.stingers = Stingers(sounds, self.time_for)
        self._unplayable: Entry | None = None
        self.last_error: str | None = None
        self._failures = 0
        self._picks: dict[tuple[int, str], str] = {}
        self._synced: tuple[Change, TrackInstance, float] | None = None
        """The last change, if it was timed by a deck, and that deck's `elapsed` at which it falls."""

    @property
    def current(self) -> TrackInstance | None:
        """The latest deck that the mixer has begun."""
        return next((deck for deck in reversed(self.decks) if deck.begun), None)

    @property
    def soonest(self) -> float:
        """The first time for which something can still be scheduled."""
        return self._sounds.pool.renderer.time + self._lead

    def observe(self) -> None:
        playing = [deck for deck in self.decks if not deck.over]
        clock, playbacks, _ = self._sounds.pool.read_back([deck.runs[0].row for deck in playing])
        for deck, playback in zip(playing, playbacks, strict=True):
            deck.observe(clock, playback)
        if len(playing) < len(self.decks):
            for deck in self.decks:
                if deck.over:
                    deck.observe(clock, None)
                    if not deck.begun:
                        deck.cancel()
            last, recent = self.programme and self.current, self.soonest - _KEPT_SECONDS
            self.decks = [
                d for d in self.decks if not d.over or (d.begun and (d is last or d.ends > recent or d.live_runs()))
            ]

    def follow(self, state: MusicState, entity: int, bookmark: Bookmark | None, is_new: bool) -> None:
        """A state that `is_new` to this bus is heard, whatever stopped or paused the music before it."""
        self.state, self.entity = state, entity
        request = self._library.request_of(state)
        if is_new and request and request.programme == self.programme:
            if self.change or any(d.entry.programme == self.programme and d.live_runs() for d in self.decks):
                for deck in self.decks:
                    deck.lift_pauses()
            else:
                self.programme = None
        if request and request.programme != self.programme:
            self.programme, entry, offset = request.programme, None, 0.0
            if bookmark and bookmark.entry.programme == request.programme:
                entry, offset, self.seed = bookmark
            elif request.programme:
                if self._library.playlist(request.programme) and not self._adoptable(Entry(request.programme, "")):
                    self.seed = int(self._sounds.random.integers(2**53))
                entry = self._library.entry_at(request.programme, 0, self.seed)
            self.change, self._failures = Change(entry, request.crossfade, request.sync, offset), 0
        elif self.programme:
            self._follow_edits()
        for deck in self.decks:
            if deck.entry.programme == self.programme and deck.state is not state:
                self._hand_over(deck)
            deck.follow_state()

    def take_in_edits(self) -> None:
        """Apply the writes to the state and to the track that is playing, but start no other."""
        self.observe()
        if self.programme and (request := self._library.request_of(self.state)) and request.programme == self.programme:
            self._follow_edits()
        for deck in self.decks:
            deck.follow_state()

    def release(self) -> None:
        """Fade out, as no state is left."""
        if self.programme:
            self.programme, self.change = None, Change(None, self.state.crossfade)

    def is_led_by(self, deck: TrackInstance) -> bool:
        self.observe()
        return not deck.over and deck is (self.current or next(iter(self.decks), None))

    def stop(self, fade_out: float | None) -> None:
        """Stop all that plays, and withdraw all that is to come."""
        self.change, leader = None, self.current or self.decks[0]
        for deck in list(self.decks):
            if deck.begun or deck is leader:
                deck.stop(fade_out)
            else:
                deck.cancel()
                self.decks.remove(deck)

    def bookmark(self) -> Bookmark | None:
        deck = self.current
        if deck is None or deck.over:
            return None
        return Bookmark(deck.entry, deck.position_of(deck.elapsed_at(self._sounds.pool.renderer.time)), self.seed)

    def skip(self, steps: int) -> None:
        """Move along a playlist, or with no steps, start the track again."""
        # Until a transition begins, the current deck belongs to the programme before.
        own = [deck for deck in self.decks if deck.entry.programme == self.programme]
        deck = next((deck for deck in reversed(own) if deck.begun or deck.overlap is None), None)
        playlist = self._library.playlist(self.programme)
        entry = self.change.entry if self.change else deck and deck.entry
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
                while self.decks and self._line_up_next(wait):
                    pass
        except _Loading:
            pass
        self.stingers.retime(self.soonest)

    def replay(self, deck: TrackInstance) -> None:
        """Start a deck that was stopped or has finished over again, unless the music has moved on."""
        self.observe()
        if deck is self.current and deck.entry.programme == self.programme and not (deck.leaving or self.change):
            self._cancel_waiting()
            deck.rewind()
            self._start(self.decks.pop(self.decks.index(deck)), self.soonest, 0.0, 0.0, joins=False)
        elif deck is self.current and deck.halted and deck is self.decks[-1] and not self.change:
            self.skip(0)  # it was stopped on the way to another track

    def overdue(self) -> Change | None:
        """The track that should be playing by now, if the last has ended before it was loaded."""
        last = self.decks[-1] if self.programme and self.decks else None
        if last is None or not last.over or not self._goes_on(last):
            return None
        entry = self._library.entry_after(last.entry, self.seed)
        return entry and Change(entry, 0.0, afresh=True)

    def heard_deck(self, heard: float) -> TrackInstance | None:
        """The current track at that time, unless it has ended or is fading to nothing."""
        if not self.decks:
            return None
        deck = next((deck for deck in reversed(self.decks) if deck.begins <= heard), self.decks[0])
        return None if deck is self.decks[-1] and min(deck.ends, deck.leaves_at) <= heard else deck

    def beat_times(self, bars: bool) -> Iterator[float]:
        """Of each beat or bar that can still be met, across the transitions that are scheduled."""
        after = self.soonest
        for deck, until in self.spans():
            if deck.tempo is None or until <= after or deck.over or deck.paused:
                continue
            since_bar = 0
            for elapsed, beat in deck.beats_from(deck.elapsed_at(max(after, deck.begins))):
                since_bar = since_bar + 1 if deck.tempo.bar_of(beat)[1] else 0
                if (time := deck.time_at(elapsed)) >= until or (bars and since_bar > _MOST_BEATS_IN_A_BAR):
                    break
                if not (bars and since_bar):
                    yield time

    def spans(self) -> Iterator[tuple[TrackInstance, float]]:
        """Each deck, and the time at which the next takes over its beat."""
        takeovers = [deck.begins - 0.001 for deck in self.decks[1:]]
        return zip(self.decks, [*takeovers, math.inf], strict=False)

    def time_for(self, sync: Sync) -> float:
        soonest, deck = self.soonest, self.current
        if sync is Sync.NOW or deck is None or deck.over or deck.paused or self.state.paused:
            return soonest
        end = max(soonest, deck.next_end(soonest))
        if sync is not Sync.TRACK_END:
            end = next(self.beat_times(bars=sync is Sync.BAR), end if deck.tempo else soonest)
        return min(end, soonest + _FARTHEST_SECONDS)

    def _hand_over(self, deck: TrackInstance) -> None:
        deck.state = self.state
        for stem in deck.stems:
            stem.entity = self.entity

    def _adoptable(self, entry: Entry) -> TrackInstance | None:
        for deck in reversed(self.decks):
            same = deck.entry.programme == entry.programme or deck.entry.track == entry.track
            if same and deck.begun and not (deck.over or deck.halted):
                return deck
        return None

    def _carry_out(self, change: Change, wait: bool) -> None:
        entry, deck = change.entry, None
        adopted = self._adoptable(entry) if entry and not change.afresh else None
        if entry and not adopted:
            deck = self._prepare(entry, wait)
            if deck is None:
                self.change = change._replace(entry=self._after_failure(entry), offset=0.0)
                return
        self.change = self._unplayable = None
        self._cancel_waiting()
        time, before = self.soonest if adopted else self.time_for(change.sync), self.current
        self._synced = (change, before, before.elapsed_at(time)) if before and time > self.soonest else None
        joins = bool(before and change.crossfade == 0 and abs(time - before.ends) < 1e-6)
        for old in self.decks:
            # One that is fading already starts over with the rest, which keeps the total power level.
            if old is not adopted and not joins and (not old.leaving or time <= self.soonest):
                old.leave(time, change.crossfade)
        if entry and adopted:
            if adopted.entry.programme != entry.programme:
                adopted.entry = entry
            if adopted.leaving:
                adopted.stay(change.crossfade)
            if adopted is not self.decks[-1]:
                self.decks.append(self.decks.pop(self.decks.index(adopted)))
                adopted.begins, adopted.announced = time, adopted.elapsed_at(time)
            if adopted.state is not self.state:
                adopted.lift_pauses()
            self._hand_over(adopted)
            adopted.follow_state()
        elif deck:
            self._start(deck, time, change.crossfade, change.offset, joins and not change.offset)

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
            sounds.fail(sounds.begin(failed, entry.track)[0], str(error))
            sounds.clips.forget_failures()
            return None
        if clips is None:
            raise _Loading
        deck, self._failures, self._picks = TrackInstance(sounds, self, entry, track, loops), 0, {}
        deck.clips, deck.programme, self.last_error = clips, self._library.piece(entry.programme), None
        for layer, gain in zip(track.layers(), deck.gains(), strict=True):
            source = AudioSource(layer.file, volume=gain, loop=loops, paused=state.paused, bus=state.bus, spatial=False)
            deck.add_stem(source, self.entity)
        return deck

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

    def _start(self, deck: TrackInstance, time: float, fade_in: float, offset: float, joins: bool) -> None:
        for stem in deck.stems:
            stem.source.fade_in = fade_in
        deck.start(time, offset, joins)
        deck.begun = time <= self._sounds.pool.renderer.time
        self.decks.append(deck)

    def _cancel_waiting(self, keep_change: bool = False) -> None:
        """Drop the decks that haven't begun, or only those lined up, and the fade-out that was to make way."""
        for deck in [deck for deck in self.decks if not (deck.begun or (keep_change and deck.overlap is None))]:
            deck.cancel()
            self.decks.remove(deck)
        last = self.decks[-1] if self.decks else None
        if last is None or (keep_change and last.runs[0].reason is not EndReason.FINISHED):
            return
        if last.leaving and last.leaves_at > self._sounds.pool.renderer.time:
            last.stay(last.stems[0].fade_in)

    def _retime_change(self) -> None:
        """A seek or a change of pitch moves the beat or the end that a change is waiting for."""
        if self._synced is None or self.change:
            return
        change, before, elapsed = self._synced
        time = self.decks[self.decks.index(before) + 1].begins if before in self.decks[:-1] else before.leaves_at
        if before is not self.current or before.over or before.halted:
            self._synced = None
        elif not before.paused and self.soonest < time < math.inf and abs(before.time_at(elapsed) - time) > ON_THE_BEAT:
            self.change = change._replace(afresh=True)

    def _drop_mistimed(self) -> None:
        """A seek, a stop or a change of pitch moves the end that the next deck was lined up for."""
        slack = 1.5 / self._sounds.pool.renderer.sample_rate
        for before, deck in itertools.pairwise(self.decks):
            if not deck.begun and deck.overlap is not None:
                due = before.ends - deck.overlap
                if before.halted or (abs(deck.begins - due) > slack and max(due, deck.begins) > self.soonest):
                    self._cancel_waiting(keep_change=True)
                    return

    def _goes_on(self, deck: TrackInstance) -> bool:
        return deck.entry.programme == self.programme and not (deck.halted or deck.leaving)

    def _line_up_next(self, wait: bool) -> bool:
        last, soonest = self.decks[-1], self.soonest
        if last.ends > soonest + _FARTHEST_SECONDS or not self._goes_on(last) or last.paused or self.state.paused:
            return False
        waiting = sum(not deck.begun for deck in self.decks)
        if waiting >= _MOST_WAITING or (waiting and last.ends > soonest + _LINED_UP_SECONDS):
            return False
        if self._unplayable:
            entry = self._after_failure(self._unplayable)
        else:
            entry = self._library.entry_after(last.entry, self.seed)
        if entry is None:
            return False
        deck = self._prepare(entry, wait)
        self._unplayable = None if deck else entry
        if deck:
            playlist, left = self._library.playlist(self.programme), last.ends - soonest
            longest = max(0.0, min(last.clip.duration / 2, deck.clips[0][1].duration / 2, left))
            deck.overlap = overlap = min(playlist.crossfade, longest) if playlist else 0.0
            if overlap:
                last.leave(last.ends - overlap, overlap, EndReason.FINISHED)
            self._start(deck, max(last.ends - overlap, soonest), overlap, 0.0, joins=left >= 0 and not overlap)
        return True

    def _follow_edits(self) -> None:
        """Every field of a track or playlist is live."""
        deck, library = self.current, self._library
        if deck is None or deck.over or deck.halted or deck.entry.programme != self.programme or self.change:
            return
        track = library.piece(deck.entry.track)
        if not isinstance(track, Track) or any(not d.begun and d.overlap is None for d in self.decks):
            return
        programme, loops = library.piece(deck.entry.programme), library.loops(deck.entry, self.state.loop)
        if loops == deck.loops and programme is deck.programme and track is deck.track:
            return
        deck.programme, self._unplayable = programme, None
        if self.decks[-1].overlap is not None:
            self._cancel_waiting()
        if loops != deck.loops:
            deck.stems[0].loop = deck.loops = loops
        if not deck.is_recording_of(track):
            position = deck.position_of(deck.elapsed_at(self.soonest))
            self.change = Change(deck.entry, _REVISION_FADE, offset=position, afresh=True)
        elif track is not deck.track:
            deck.revise(track)
