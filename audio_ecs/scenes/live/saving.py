"""Everything that is under way, at one block boundary."""

import copy
import math
from collections.abc import Callable

from audio_ecs.assets.library import Looped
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
from audio_ecs.systems.music.track_instance import StemSound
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
    engine.pool.prepare(everything=False)
    sounds.publish()
    runs = [run for run in sounds.runs.values() if run.sound.world is world or run.sound.world is None]
    clock, playbacks, levels = engine.pool.read_back([run.row for run in runs], len(audio.mixer.buses))
    random = sounds.random.bit_generator.state["state"]
    live = saved.Live(
        time=clock / engine.renderer.sample_rate,
        random=f"{random['state']:032x} {random['inc']:032x}",
        limiter_gain=max(engine.renderer.state.limiter.gain, 1e-30),
        buses=_buses(audio, levels, encoder),
    )
    cue_of = {run: name for name, history in sounds.cues.histories.items() for run in history.runs}
    stingers = {
        sound: saved.StingerState(bus, scheduled.sync)
        for bus, player in audio.pipeline.director.players.items()
        for sound, scheduled in player.stingers.waiting.items()
    }
    stems: dict[Instance, saved.SoundState] = {}
    for run, state in zip(runs, capture(sounds, runs, playbacks), strict=True):
        sound = run.sound
        if run.key != sound.source.clip or run.volume_scale != 1 or run.pitch_scale != 1 or run in cue_of:
            _note_choices(run, state, rename)
            state.cue = cue_of.get(run)
        if sound.entity is None or sound.retired or sound.run is not run or sound.is_music:
            _note_own_source(run, state, world, encoder)
            state.stinger = stingers.get(sound) if sound.run is run else None
        else:
            state.entity = sound.entity
        if isinstance(sound, StemSound):
            stems[run] = state
        else:
            live.sounds.append(state)
    _note_music(audio, world, live, stems, rename)
    _note_entities(audio, world, live)
    for name, history in sounds.cues.histories.items():
        since = min((live.time - start for start in history.starts if start <= live.time), default=None)
        live.cues[name] = saved.CueState(history.last_picks, since)
    return live


def _note_choices(run: Instance, state: saved.SoundState, rename: Rename) -> None:
    key = run.key
    set_unless_usual(state, volume_scale=run.volume_scale, pitch_scale=run.pitch_scale)
    if isinstance(key, Looped):
        state.clip, state.loop_points = rename(key.name), (key.start, key.end)
    else:
        state.clip = rename(key) if isinstance(key, str) else [rename(name) for name in key]


def _note_own_source(run: Instance, state: saved.SoundState, world: World, encoder: Encoder) -> None:
    sound, source = run.sound, run.sound.source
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
    states.refresh()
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
        for deck in player.decks:
            if deck.runs[0] in stems:
                playing = [stems[run] for run in deck.runs if run in stems]
                state.decks.append(saved.DeckState(entry_of(deck.entry), playing, deck.loops, deck.overlap))
        live.music.append(state)
    for member in states:
        if isinstance(bookmark := member.state, Bookmark):
            live.bookmarks[member.entity] = saved.BookmarkState(entry_of(bookmark.entry), *bookmark[1:])


def _note_entities(audio: AudioSystem, world: World, live: saved.Live) -> None:
    for member in world.having(AudioSource):
        if member.state.playing_when_added != member.component.playing:
            live.playing_when_added[member.entity] = member.state.playing_when_added
    walkers = world.having(Footsteps)
    walkers.refresh()
    live.gaits = {walker.entity: state_of(saved.GaitState, walker.state) for walker in walkers if walker.state}
    for key, motion in audio.engine.listeners.motions().items():
        if not isinstance(key, Member):
            live.listeners.append(saved.ListenerState(None, state_of(saved.MotionState, motion)))
        elif is_alive(key.entity, key.record) and key.record.get(AudioListener) is key.component:
            live.listeners.append(saved.ListenerState(key.entity, state_of(saved.MotionState, motion)))
