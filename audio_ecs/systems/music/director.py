"""Second processor: give each bus's player its `MusicState`."""

import itertools
from contextlib import suppress

from audio_ecs.components.music import MusicState
from audio_ecs.errors import AudioError
from audio_ecs.output.device import DeviceOutput
from audio_ecs.systems.engine import Engine, Tick
from audio_ecs.systems.music.library import MusicLibrary
from audio_ecs.systems.music.output_clock import OutputClock
from audio_ecs.systems.music.player import Player
from audio_ecs.systems.music.stem import StemSound
from audio_ecs.systems.music.track_instance import TrackInstance, fetch_stems
from audio_ecs.systems.sounds.events import Bar, Beat, TrackChanged
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.world.membership import Member
from audio_ecs.systems.world.worlds import World

_OLDEST_BEAT_SECONDS = 2.0
"""After a long stall, older beats aren't told."""
_MOST_BEATS_A_TICK = 64

ActiveState = tuple[World, Member[MusicState]]


class Director:
    """The newest state in the current world decides what its bus plays. If it has none, the music carries on.

    A member's `state` is its `Bookmark`: where it had got to when a newer one took over.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, output = engine, engine.output
        self.library, self.clock = MusicLibrary(engine.warnings), OutputClock(engine)
        self.players: dict[str, Player] = {}
        self.active_states: dict[str, ActiveState] = {}
        self._lead = 0.01 + 2 * output.period_ms / 1000 if isinstance(output, DeviceOutput) else 0.0
        self._told: dict[str, TrackInstance | None] = {}
        engine.batch.repairs.append(self._repair)

    def process(self, tick: Tick) -> None:
        if tick.world.having(MusicState).members or self.players:
            self.direct(tick.world, wait=not self._engine.output.live)

    def direct(self, world: World, wait: bool) -> None:
        worlds = self._engine.worlds.by_name
        active_states = {
            bus: (home, member)
            for bus, (home, member) in self.active_states.items()
            if home is not world and worlds.get(home.name) is home
        }
        active_states |= {member.component.bus: (world, member) for member in world.having(MusicState)}
        for bus, player in self.players.items():
            player.observe()
            if bus in self.active_states and self.active_states[bus] != active_states.get(bus):
                self.active_states[bus][1].state = player.bookmark()
        former, self.active_states = self.active_states, active_states
        for bus, (_, member) in active_states.items():
            bookmark, member.state = member.state, None
            self.player(bus).follow(member.component, member.entity, bookmark, former.get(bus) != active_states[bus])
        for bus, player in self.players.items():
            if bus not in active_states:
                player.release()
            player.advance(wait)

    def player(self, bus: str) -> Player:
        if bus not in self.players:
            self.players[bus] = Player(self._engine.sounds, self.library, self._lead, StemSound)
        return self.players[bus]

    @property
    def loading(self) -> bool:
        return any(player.change for player in self.players.values())

    def silence(self, bus: str) -> None:
        """Stop a bus's music at once, and forget it."""
        self.active_states.pop(bus, None)
        if player := self.players.pop(bus, None):
            player.release()
            for instance in player.instances:
                instance.stop(0)
            self.player(bus)  # to tell that the track has gone

    def carry_on(self) -> None:
        """Keep playlists going while a live game isn't ticking."""
        for player in self.players.values():
            player.observe()
            player.advance(wait=False)

    def _repair(self) -> None:
        """Stop any stem that no player has, and have a player that lost its track start it again."""
        sounds = self._engine.sounds
        owned = {one for player in self.players.values() for track in player.instances for one in track.stem_instances}
        for instance in sounds.instances.values():
            if isinstance(instance.sound, StemSound) and instance not in owned:
                sounds.stop_instance(instance, EndReason.STOPPED, 0.0)
        for player in self.players.values():
            if not (player.change or any(track.entry.programme == player.programme for track in player.instances)):
                player.programme = None

    def sound_of(self, world: World, entity: int) -> Sound | None:
        """Also for a state that no tick has seen yet."""
        if self._engine.sounds.closed:
            return None
        world.having(MusicState).refresh()
        self._engine.sounds.in_batch(self.direct, world, True)
        for bus, (home, member) in self.active_states.items():
            player = self.players[bus]
            if home is world and member.entity == entity and player.instances:
                return (player.current or player.instances[0]).stems[0]
        return None

    def preload(self, state: MusicState) -> None:
        """Load the track that a state asks for, or every track of its playlist."""
        sounds, request = self._engine.sounds, self.library.request_of(state)
        if request is None or request.programme is None:
            return
        playlist = self.library.playlist(request.programme)
        for name in playlist.tracks if playlist else [request.programme]:
            with suppress(AudioError):
                track = self.library.track(name)
                files = [stem.file for stem in track.layers() if stem.file not in sounds.cues.by_name]
                if files:
                    fetch_stems(sounds, track, files, wait=True)

    def error_of(self, entity: int) -> str | None:
        """Why the last track that it asked for couldn't be played."""
        return next((player.last_error for player in self.players.values() if player.entity == entity), None)

    def announce(self) -> None:
        """After the tick's mixing: tell of the tracks and beats that have reached the ears."""
        heard, events = self.clock.now(), self._engine.sounds.events
        for bus, player in list(self.players.items()):
            player.observe()
            instance = player.heard_instance(heard)
            if instance is not self._told.get(bus):
                self._told[bus] = instance
                events.append(TrackChanged(instance.entry.track if instance else None, bus))
            for instance, until in player.spans():
                if instance.tempo and instance.begins <= heard:
                    self._announce_beats(instance, bus, min(heard, until, instance.ends))
            if not (player.instances or player.change or bus in self.active_states):
                del self.players[bus]

    def _announce_beats(self, instance: TrackInstance, bus: str, until: float) -> None:
        assert instance.tempo
        events, reached = self._engine.sounds.events, instance.elapsed_at(until)
        beats = instance.beats_from(max(instance.announced, reached - _OLDEST_BEAT_SECONDS))
        for elapsed, beat in itertools.islice(beats, _MOST_BEATS_A_TICK):
            if elapsed >= reached - 1e-9:
                break
            time, (bar, within) = instance.time_at(elapsed), instance.tempo.bar_of(beat)
            if within == 0:
                events.append(Bar(time, bar, instance.entry.track, bus))
            events.append(Beat(time, beat, bar, within, instance.entry.track, bus))
        instance.announced = max(instance.announced, reached)
