"""Everything that is under way, at one block boundary."""

import copy
import math
from collections.abc import Callable

from audio_ecs.assets.clip import Looped
from audio_ecs.components.footsteps import Footsteps
from audio_ecs.components.music import MusicState
from audio_ecs.components.source import AudioSource
from audio_ecs.components.spatial import AudioListener
from audio_ecs.mixer.buses.blending import EffectBlend
from audio_ecs.mixer.state import BusLevels
from audio_ecs.native.structs import Table
from audio_ecs.scenes import format as saved
from audio_ecs.scenes.live.sounds import capture, glide_of, set_unless_usual, state_of
from audio_ecs.scenes.plain import Encoder
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.systems.music.library import Bookmark, Change, Entry
from audio_ecs.systems.music.stem import StemSound
from audio_ecs.systems.sounds.sound import Instance
from audio_ecs.systems.world.membership import Member, is_alive
from audio_ecs.systems.world.worlds import World

Rename = Callable[[str], str]


def capture_live(audio: AudioSystem, world: World, encoder: Encoder, rename: Rename) -> saved.Live:
    engine, sounds = audio.engine, audio.engine.sounds
    audio.mixer.advance_blends()
    for player in audio.pipeline.director.players.values():
        player.take_in_edits()  # a pause menu may save before the next tick
    sounds.anchors.gather(0.0)
    sounds.flush()
    instances = [
        instance
        for instance in sounds.instances.values()
        if instance.sound.world is world or instance.sound.world is None
    ]
    clock, playbacks, levels = engine.pool.read_back([instance.row for instance in instances], len(audio.mixer.buses))
    live = saved.Live(
        time=clock / engine.renderer.sample_rate,
        random=sounds.random.state,
        limiter_gain=max(engine.renderer.state.limiter.gain, 1e-30),
        buses=_buses(audio, levels, encoder),
    )
    stingers = {
        sound: saved.StingerState(bus, scheduled.sync)
        for bus, player in audio.pipeline.director.players.items()
        for sound, scheduled in player.stingers.waiting.items()
    }
    stems: dict[Instance, saved.SoundState] = {}
    for instance, state in zip(instances, capture(sounds, instances, playbacks), strict=True):
        sound = instance.sound
        if instance.key != sound.source.clip or instance.cue:
            _note_choices(instance, state, rename)
            state.cue = instance.cue
        if sound.entity is None or sound.retired or sound.instance is not instance or sound.is_music:
            _note_own_source(instance, state, world, encoder)
            state.stinger = stingers.get(sound) if sound.instance is instance else None
        else:
            state.entity = sound.entity
        if isinstance(sound, StemSound):
            stems[instance] = state
        else:
            live.sounds.append(state)
    _note_music(audio, world, live, stems, rename)
    _note_entities(audio, world, live)
    for name, history in sounds.cues.histories.items():
        starts = history.last_start, *(instance.due for instance in history.instances)
        since = min((live.time - start for start in starts if -math.inf < start <= live.time), default=None)
        live.cues[name] = saved.CueState(history.last_picks, since)
    return live


def _note_choices(instance: Instance, state: saved.SoundState, rename: Rename) -> None:
    key = instance.key
    if isinstance(key, Looped):
        state.clip, state.loop_points = rename(key.name), (key.start, key.end)
    else:
        state.clip = rename(key) if isinstance(key, str) else [rename(name) for name in key]


def _note_own_source(instance: Instance, state: saved.SoundState, world: World, encoder: Encoder) -> None:
    sound, source = instance.sound, instance.sound.source
    if source.max_distance is not None and source.max_distance < (source.min_distance or 0):
        source = copy.copy(source)  # a cue's default may cross the sound's own; the mixer reads them so too
        source.max_distance = source.min_distance
    state.source, state.protected = encoder.encode(source, AudioSource, ("playing",)), sound.is_music
    entity, record = world.followers.get(sound, (None, None))
    if entity is not None and record is not None and is_alive(entity, record):
        state.follow = entity
    elif sound.entity is not None and sound.anchor is not None:
        state.follow = sound.entity
    elif (position := sound.at) is not None and math.isfinite(sum(position.to_list())):
        state.at, state.movable = (position.x, position.y, position.z), sound.anchor is not None


def _buses(audio: AudioSystem, levels: Table[BusLevels], encoder: Encoder) -> dict[str, saved.BusState]:
    states, duckers = {}, {bus.ducking.by for bus in audio.mixer.buses if bus.ducking}
    for name, node in audio.mixer.tree.nodes.items():
        now, blend = levels[node.index], audio.mixer.blends.get(name)
        states[name] = saved.BusState(
            volume=glide_of(now.volume, audio.output.sample_rate) if now.volume.frames else None,
            effect_levels=node.chain.levels() if node.chain else [],
            blend=encoder.encode(blend, EffectBlend) if blend else None,
        )
        set_unless_usual(states[name], duck=now.duck, peak=min(now.block_peak, 1e9) if name in duckers else 0.0)
    return {name: state for name, state in states.items() if state != saved.BusState()}


def _note_music(
    audio: AudioSystem, world: World, live: saved.Live, stems: dict[Instance, saved.SoundState], rename: Rename
) -> None:
    def entry_of(entry: Entry) -> saved.EntryState:
        return saved.EntryState(rename(entry.programme), rename(entry.track), entry.step)

    states = world.having(MusicState)
    if len(states.members) > 1:
        live.music_states = list(states.members)
    for bus, player in audio.pipeline.director.players.items():
        home, member = audio.pipeline.director.active_states.get(bus, (world, None))
        if home is not world:
            continue
        governing = member is not None and states.members.get(member.entity) is member
        state = saved.PlayerState(bus, member.entity if member and governing else None, seed=player.seed)
        change = player.change or player.overdue()
        if player.programme and governing:
            state.programme = rename(player.programme)
        elif player.programme:  # its state has gone since the last tick
            change = Change(None, player.state.crossfade)
        if change:
            state.change = saved.ChangeState(change.entry and entry_of(change.entry), *change[1:])
        for track_instance in player.instances:
            if track_instance.stem_instances[0] in stems:
                playing = [stems[instance] for instance in track_instance.stem_instances if instance in stems]
                state.decks.append(
                    saved.DeckState(
                        entry_of(track_instance.entry), playing, track_instance.loops, track_instance.overlap
                    )
                )
        live.music.append(state)
    for member in states:
        if isinstance(bookmark := member.state, Bookmark):
            live.bookmarks[member.entity] = saved.BookmarkState(entry_of(bookmark.entry), *bookmark[1:])


def _note_entities(audio: AudioSystem, world: World, live: saved.Live) -> None:
    for member in world.having(AudioSource):
        if member.state.playing_when_added != member.component.playing:
            live.playing_when_added[member.entity] = member.state.playing_when_added
    walkers = world.having(Footsteps)
    live.gaits = {walker.entity: state_of(saved.GaitState, walker.state) for walker in walkers if walker.state.known}
    for key, motion in audio.engine.listeners.motions().items():
        if not isinstance(key, Member):
            live.listeners.append(saved.ListenerState(None, state_of(saved.MotionState, motion)))
        elif is_alive(key.entity, key.record) and key.record.get(AudioListener) is key.component:
            live.listeners.append(saved.ListenerState(key.entity, state_of(saved.MotionState, motion)))
