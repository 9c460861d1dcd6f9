"""Plays a `RandomGame`, with saves and loads, and checks what must always hold.

`PYTHONPATH=tests python -m kit.random_play FIRST LAST` plays those seeds.
"""

import faulthandler
import gc
import json
import logging
import random
import sys
import tempfile
import wave
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import esper
import numpy as np

import audio_ecs as a
from audio_ecs.assets.clip import ClipData
from audio_ecs.systems.music.stem import StemSound
from audio_ecs.systems.sounds.sound import Instance
from kit import scene_game
from kit.random_game import WORLDS, RandomGame, move
from kit.random_values import Values

_HANG_SECONDS = 300
_LONGEST_REVERB_SECONDS = 100
_SILENT = 1e-5


def write_assets(folder):
    for name, rate, frames, channels in ("file", 22_050, 9000, 1), ("stream", 8000, 3000, 2), ("long", 8000, 70_000, 1):
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((channels, 2, rate, 0, "NONE", ""))
            file.writeframes(np.random.default_rng(0).bytes(2 * channels * frames))
    (folder / "junk.wav").write_bytes(b"RIFF" + bytes(60))


@contextmanager
def never_refused(what):
    try:
        yield
    except a.AudioError as error:
        raise AssertionError(f"{what} raised {error!r}") from error


@contextmanager
def noting_new(cls, note):
    def initialise(self, *args, **options):
        original(self, *args, **options)
        note(self)

    original = cls.__init__
    with mock.patch.object(cls, "__init__", initialise):
        yield


@contextmanager
def in_spare_world():
    home = esper.current_world
    esper.switch_world("random spare")
    try:
        yield
    finally:
        esper.switch_world(home)
        esper.delete_world("random spare")


def check_frames(audio):
    frames = audio.output.take()
    assert (np.abs(frames) <= 1).all(), "a sample is NaN or past full scale"
    return frames


class CheckedGame(RandomGame):
    def __init__(self, seed, folder, instances, memory):
        self._runs, self._memory, self._endings = instances, memory, Counter()
        self._damaged = False
        super().__init__(seed, folder)
        if self.chance(0.3):
            self._load_late()

    def _load_late(self):
        """As with a device: clips come some ticks after they are asked for, and music is scheduled ahead."""
        clips, director = self.audio.clips, self.audio.pipeline.director
        fetch, direct = clips.fetch, director.direct
        clips.live, director._lead = True, 0.03
        clips.fetch = lambda key, wait: (
            fetch(key, True) if wait or (isinstance(key, str) and key in clips) or self.chance(0.3) else None
        )
        director.direct = lambda world, wait: direct(world, wait and not self.audio.engine.sounds.in_tick)

    def advance(self, dt):
        with never_refused("a tick"):
            super().advance(dt)
        self._endings.update(event.sound for event in self.audio.events if isinstance(event, a.SoundEnded))
        self.frames = check_frames(self.audio)
        engine, stats = self.audio.engine, self.audio.stats
        voices = engine.renderer.voices.memory
        read = set() if engine.sounds.closed else set(voices["playback"]["samples"][voices["active"]].tolist())
        assert read <= set(self._memory), "a voice reads a clip that was freed"
        assert stats.virtual_voices >= 0
        if not engine.sounds.closed:
            self._check_music()

    def _check_music(self):
        players = self.audio.pipeline.director.players.values()
        for instance in self.audio.engine.sounds.instances.values():
            stem = instance.sound
            if isinstance(stem, StemSound) and stem.playing and instance.announced and instance.reason == "finished":
                is_owned = stem.player in players and stem.track in stem.player.instances
                assert is_owned and instance in stem.track.stem_instances, "music plays on with no owner"
        for player in players:
            for track in player.instances:
                if not (self._damaged or player.change or track.over or track.leaving or track.halted):
                    assert track.ends < np.inf or track.entry.programme == player.programme, "unwanted music plays on"

    def _saved(self, **options):
        """None if it is refused, as for a position that is NaN."""
        with suppress(a.SceneError):
            return json.loads(json.dumps(a.scene_to_data(self.audio, **options), allow_nan=False))

    def _fingerprint(self):
        """Trying a load may show that a file is damaged, which is no change."""
        data = self._saved()
        return data and data | {"live": data["live"] | {"absent": []}}

    @move(1.5, "scenes")
    def save(self):
        data = self._saved(live=self.chance(0.85), world=self.pick([None, None, *WORLDS]))
        if data is None:
            return
        self.saves.append(data)
        with in_spare_world(), self.new_system(self.pick([self.rate, 16_000])) as other:
            for clip in self.audio.clips:
                if clip.origin.in_memory:
                    other.clips.add(clip.name, np.ones(clip.frames), clip.sample_rate)
            try:
                a.scene_from_data(data, other)
            except a.SceneError as error:
                # A level must have all that it names. A saved game need not, but for a file that was never tried.
                excuses = ["junk.wav"] if "live" in data else ["clips can't be loaded", "unknown bus"]
                assert any(excuse in str(error) for excuse in excuses), f"a save was refused: {error}"
            for _ in range(3):
                with never_refused("a tick"):
                    other.update(0.02)
            check_frames(other)

    @move(1.5, "scenes")
    def load(self):
        if not self.saves or self.audio.engine.sounds.closed:
            return
        data = self.pick(self.saves[-3:])
        if self.chance(0.6):
            data, self._damaged = self.values.mutate(data), True
        path = self.folder / "scene.json"
        path.write_text(json.dumps(data))
        options = {"replace": self.chance(0.7), "onto": self.chance(0.3), "world": self.pick([None, None, *WORLDS])}
        self._saved()  # the first brings the sounds up to date
        before = self._fingerprint()
        try:
            a.reload_scene(path, self.audio) if self.chance(0.25) else a.load_scene(path, self.audio, **options)
        except a.AudioError as error:
            assert isinstance(error, a.SceneError), repr(error)
            assert self._fingerprint() == before, f"a failed load changed something: {error}"

    @move(0.03)
    def close(self):
        self.audio.close()

    def check_that_all_ends(self):
        audio, engine = self.audio, self.audio.engine
        for bus in audio.mixer.buses:
            bus.effects = []
        for world in WORLDS:
            esper.switch_world(world)
            esper.clear_database()
            self.advance(0.01)
        audio.stop(fade_out=0)
        for _ in range(5):
            self.advance(0.5)
        assert audio.count() == audio.stats.total_voices == 0, [
            audio.explain(r.sound) for r in engine.sounds.instances.values()
        ][:1]
        ours = Counter(
            instance.sound for instance in self._runs if instance.announced and instance.sound._owner is engine.sounds
        )
        assert self._endings == ours, "each playing has one end event"
        if engine.sounds.closed:
            return
        for _ in range(_LONGEST_REVERB_SECONDS):
            if np.abs(self.frames).max() > _SILENT:
                self.advance(1.0)
        assert np.abs(self.frames).max() <= _SILENT
        assert not engine.renderer.voices.memory["active"].any() and not engine.pool.table.memory["live"].any()
        assert not (engine.sounds.by_clip or engine.sounds.commands) and not audio.pipeline.director.players
        assert not any(world.followers for world in engine.worlds.by_name.values())

    def check_that_nothing_is_kept(self):
        for clip in self.audio.clips:
            self.audio.clips.unload(clip.name)
        sounds = weakref.WeakSet(instance.sound for instance in self._runs)
        for held in (self._runs, self._endings, self.handles):
            held.clear()
        gc.collect()
        assert self.audio.engine.sounds.closed or not list(sounds), "sounds outlive their ends"


def play(seed, folder, steps=200):
    instances, memory, unraisable, home = [], weakref.WeakValueDictionary(), [], esper.current_world
    faulthandler.dump_traceback_later(_HANG_SECONDS, exit=True, file=sys.__stderr__)
    with ExitStack() as stack:
        stack.callback(faulthandler.cancel_dump_traceback_later)
        stack.callback(lambda: [esper.delete_world(name) for name in WORLDS if name in esper.list_worlds()])
        stack.callback(esper.switch_world, home)
        # An error in a finalizer is reported only here.
        stack.enter_context(mock.patch.object(sys, "unraisablehook", lambda report: unraisable.append(report)))
        stack.enter_context(noting_new(Instance, instances.append))
        stack.enter_context(noting_new(ClipData, lambda data: memory.update({data.address: data})))
        esper.switch_world(WORLDS[0])
        game = CheckedGame(seed, folder, instances, memory)
        stack.enter_context(game.audio)
        for _ in range(steps):
            game.step()
            assert not unraisable, repr(unraisable[0].exc_value)
        game.check_that_all_ends()
        game.check_that_nothing_is_kept()


def rich_scene():
    """Every feature, saved while much is under way."""
    with in_spare_world(), scene_game.new_game(8000) as audio:
        scene_game.build(audio, tails=True)
        scene_game.play(audio, 0, 82)
        return a.scene_to_data(audio)


def load_damaged(seed, scene, audio):
    """The scene with values changed at random either plays safely, or is refused and changes nothing."""
    before = a.scene_to_data(audio)
    try:
        a.scene_from_data(Values(random.Random(seed), 0.5).mutate(scene), audio)
    except a.SceneError:
        assert a.scene_to_data(audio) == before
        return
    for dt in (0.0, 0.02, 0.02, 0.4):
        audio.update(dt)
    check_frames(audio)
    a.scene_from_data(scene, audio)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as assets:
        write_assets(Path(assets))
        for number in range(*map(int, sys.argv[1:])):
            print("seed", number, flush=True)
            play(number, Path(assets))
