"""Put back everything that was under way."""

import math
from typing import Any

from pyglm import glm

from audio_ecs.components.base import write_quietly
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.music import MusicState, Track
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener, Transform
from audio_ecs.mixer.state import BusLevels
from audio_ecs.scenes import format as saved
from audio_ecs.scenes.live.sounds import Restorer, key_of, ramp_of, write_state
from audio_ecs.scenes.reading import Plan
from audio_ecs.spatial.motion import Motion
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.music.library import Bookmark, Change, Entry
from audio_ecs.systems.music.track_instance import TrackInstance
from audio_ecs.systems.sounds.lifecycle import clip_key
from audio_ecs.systems.sounds.sound import EndReason, Sound
from audio_ecs.systems.world.membership import record_of
from audio_ecs.systems.world.worlds import World

Ids = dict[Any, int]
_LONG_AGO = 60.0


def restore_live(
    plan: Plan, live: saved.Live, audio: AudioSystem, world: World, ids: Ids, with_mixer: bool, heard: bool
) -> None:
    sounds, sources = audio.engine.sounds, world.having(AudioSource).members
    restorer, clock_shift = Restorer(sounds), audio.time - live.time
    if with_mixer:
        _restore_mixer(plan, live, audio)
    for entity in ids.values():
        if entity in sources:
            _shift_start(sources[entity].component, clock_shift)
    stingers: dict[Sound, saved.StingerState] = {}
    for state in live.sounds:
        if state.source is None:
            sound = sources[ids[state.entity]].state
            if sounds.cues.by_name or type(sound.source.clip) is list:
                sounds.prepare_source(sound)
        else:
            sound = _free_sound(state, audio, world, ids)
            _shift_start(sound.source, clock_shift)
            if state.stinger:
                stingers[sound] = state.stinger
        restorer.add(sound, state, key_of(state) or clip_key(sound.source))
    _restore_entities(live, audio, world, ids)
    for player in live.music:
        if heard:
            _restore_player(player, audio, world, ids, restorer)
        elif player.entity is not None:
            world.having(MusicState).members[ids[player.entity]].state = _bookmark_in(player)
    for sound, stinger in stingers.items():
        if (music := audio.pipeline.director.players.get(stinger.bus)) and music.current:
            music.stingers.restore(sound, stinger.sync, music.current)
    sounds.anchors.gather(0.0)
    restorer.finish()


def _shift_start(source: AudioSource, seconds: float) -> None:
    if source.start_at is not None:
        write_quietly(source, "start_at", min(max(source.start_at + seconds, -1e9), 1e9))


def _source_in(state: saved.SoundState) -> AudioSource:
    source: Any = state.source
    write_quietly(source, "playing", not state.stopping or state.reason is EndReason.FINISHED or state.protected)
    return source  # type: ignore[no-any-return]


def _free_sound(state: saved.SoundState, audio: AudioSystem, world: World, ids: Ids) -> Sound:
    sound = audio.engine.sounds.new(_source_in(state))
    sound.is_music = state.protected
    if state.follow is not None:
        record = record_of(ids[state.follow]) or {}
        sound.world, sound.anchor = world, audio.engine.poses.anchor_in(record)
        world.followers[sound] = ids[state.follow], record
    elif state.at is not None:
        sound.world, sound.fixed_position = world, glm.vec3(state.at)
        sound.anchor = Transform(state.at) if state.movable else None
    return sound


def _restore_mixer(plan: Plan, live: saved.Live, audio: AudioSystem) -> None:
    renderer, mixer, sounds = audio.engine.renderer, audio.mixer, audio.engine.sounds
    if live.random:
        sounds.random.state = live.random
    sounds.cues.histories.clear()
    for name, cue in live.cues.items():
        history = sounds.cues.histories[name]
        history.last_picks = dict(cue.last_picks)
        history.last_start = -math.inf if cue.since_start is None else audio.time - cue.since_start
    mixer.advance_blends()
    mixer.blends.update({name: blend for name, blend in plan.blends.items() if name in mixer.tree.nodes})
    mixer.tree.sync_effects(at_once=True)
    for name, node in mixer.tree.nodes.items():
        bus, volume = live.buses.get(name, saved.BusState()), 0.0 if node.bus.muted else node.bus.volume
        glide = saved.Glide(bus.volume.value, volume, bus.volume.seconds) if bus.volume else saved.Glide(volume, volume)
        levels = BusLevels(ramp_of(glide, renderer.sample_rate, 1000.0), bus.duck, bus.peak)
        renderer.mixer_lock.write(renderer.buses[node.index].levels, levels)
        if node.chain:
            node.chain.restore_levels(bus.effect_levels)
    renderer.state.limiter.gain = live.limiter_gain


def _entry(state: saved.EntryState) -> Entry:
    return Entry(state.programme, state.track, state.step)


def _restore_entities(live: saved.Live, audio: AudioSystem, world: World, ids: Ids) -> None:
    def members(cls: type, states: dict[Any, Any]) -> list[tuple[Any, Any]]:
        having: Any = world.having(cls)
        return [(having.members[ids[key]], state) for key, state in states.items() if ids.get(key) in having.members]

    for member, playing in members(AudioSource, live.playing_when_added):
        member.state.playing_when_added = playing
    for member, gait in members(Footsteps, live.gaits):
        write_state(gait, member.state)
        member.state.known = True
    for member, bookmark in members(MusicState, live.bookmarks):
        member.state = Bookmark(_entry(bookmark.entry), bookmark.position, bookmark.seed)
    states = world.having(MusicState).members
    for member, _ in members(MusicState, dict.fromkeys(live.music_states)):
        states[member.entity] = states.pop(member.entity)  # the last is the newest, and is heard
    motions: dict[Any, Any] = {listener.entity: listener.motion for listener in live.listeners}
    camera = [(audio.listener, motions.pop(None))] if None in motions else []
    for key, state in members(AudioListener, motions) + camera:
        write_state(state, motion := Motion())
        audio.engine.listeners.restore(key, motion)


def _bookmark_in(player: saved.PlayerState) -> Bookmark | None:
    begun = [deck for deck in player.decks if deck.stems[0].begun and deck.entry.programme == player.programme]
    return Bookmark(_entry(begun[-1].entry), max(begun[-1].stems[0].playhead or 0, 0), player.seed) if begun else None


def _restore_player(state: saved.PlayerState, audio: AudioSystem, world: World, ids: Ids, restorer: Restorer) -> None:
    director = audio.pipeline.director
    if state.entity is None and state.bus in director.active_states:
        return
    director.silence(state.bus)
    player = director.player(state.bus)
    player.programme, player.seed = state.programme, state.seed
    if change := state.change:
        entry = _entry(change.entry) if change.entry else None
        player.change = Change(entry, change.crossfade, change.sync, change.offset, change.afresh)
    if state.entity is not None:
        member = world.having(MusicState).members[ids[state.entity]]
        director.active_states[state.bus], player.state, player.entity = (
            (world, member),
            member.component,
            member.entity,
        )
    for playing in state.decks:
        entry, first = _entry(playing.entry), playing.stems[0]
        track = director.library.piece(entry.track)
        track = track if isinstance(track, Track) else Track(entry.track)
        track_instance = TrackInstance(audio.engine.sounds, player.state, entry, track, playing.loops)
        track_instance.programme = director.library.piece(entry.programme)
        for stem in playing.stems:
            track_instance.stems.append(sound := player.new_stem(_source_in(stem), track=track_instance))
            track_instance.stem_instances.append(restorer.add(sound, stem, key_of(stem) or clip_key(sound.source)))
        if all(instance.clip for instance in track_instance.stem_instances):
            playhead = first.playhead or 0.0
            track_instance.set_course(audio.time + first.wait - min(playhead, 0.0), max(playhead, 0.0))
            track_instance.begun, track_instance.overlap = first.begun, playing.overlap
            track_instance.begins -= _LONG_AGO * first.begun
            if first.stopping or first.stop_wait:
                track_instance.leaves_at = audio.time + first.stop_wait - _LONG_AGO * first.stopping
            player.instances.append(track_instance)
        else:
            track_instance.cancel()
