"""Music and scenes on a real sound server."""

import time

import esper
import numpy as np
import pytest
from kit.audio_files import write_wav
from kit.live import RATE, Game, counter, counts, expect_unbroken, heard_now, hold_the_gil, live, undisturbed

from audio_ecs import MusicState, Playlist, Track, load_scene, save_scene


@live
def test_joins_are_on_time_in_a_stall_and_with_no_ticks(server, tmp_path):
    recorder, game = server.start().record(), Game(assets=tmp_path)
    names = [f"{number}.wav" for number in range(20)]
    for name, part in zip(names, np.split(counter(4), len(names)), strict=True):
        write_wav(tmp_path / name, part, RATE, "f32")
    game.audio.music.add("list", Playlist(names))
    esper.create_entity(MusicState("list", crossfade=0))
    game.run(0.4)
    start = recorder.position
    hold_the_gil(0.6)
    time.sleep(1.6)  # past the tracks that the last tick lined up
    frames = recorder.frames(start)
    expect_unbroken(frames)
    assert counts(frames)[-1] > 2 * RATE


@live
def test_the_position_is_smooth_between_ticks_and_follows_what_is_heard(server):
    recorder, game = server.start().record(), Game()
    game.audio.clips.add("counter", counter(20), RATE)
    game.audio.music.add("theme", Track("counter", bpm=120))
    esper.create_entity(MusicState("theme", crossfade=0))
    game.run(1.2)
    offsets = []
    for _ in range(200):
        offsets.append(game.audio.music.position - time.perf_counter())
        time.sleep(0.001)
    low, high = np.percentile(offsets, [5, 95])
    undisturbed(high - low < 0.004, "the position moves in steps")
    undisturbed(heard_now(recorder) == pytest.approx(game.audio.music.position, abs=0.08), "it is not what is heard")


@live
def test_saving_does_not_interrupt_and_loading_goes_back(server, tmp_path):
    recorder, game = server.start().record(), Game()
    sound = game.play_counter()
    game.run(0.3)
    start = recorder.position
    for _ in range(10):
        save_scene(tmp_path / "save.json", game.audio)
        saved_at = sound.playhead
        game.run(0.05)
    game.run(0.5)
    expect_unbroken(recorder.frames(start))
    load_scene(tmp_path / "save.json", game.audio)
    time.sleep(0.3)
    assert not recorder.listen(0.02).any()
    undisturbed(game.audio.sounds()[0].playhead == pytest.approx(saved_at, abs=0.07), "it was saved elsewhere")
    game.run(0.2)
    undisturbed(heard_now(recorder) == pytest.approx(saved_at + 0.15, abs=0.15), "it carries on from elsewhere")
