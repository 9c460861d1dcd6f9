"""A loaded game carries on as the saved one did."""

import dataclasses
import random
import subprocess
import sys
from pathlib import Path

import esper
import numpy as np
import pytest
from kit import scene_game
from kit.scene_game import build, new_game, play
from kit.sounds import RATE, add_ramp, add_steady, heard_time, listener

import audio_ecs as a
from audio_ecs import AudioSource, MusicState, Transform, load_scene, save_scene, scene_from_data, scene_to_data
from audio_ecs.mixer.playback import Playback
from audio_ecs.mixer.state import BusLevels
from audio_ecs.scenes import format as saved
from audio_ecs.spatial.motion import Motion
from audio_ecs.spatial.rows import Obstruction
from audio_ecs.spatial.strides import Gait
from audio_ecs.testing import clicks, level_db, pitch_hz

SETTLED = RATE // 50
pytestmark = pytest.mark.usefixtures("make_audio")


def assert_same(resumed, original, limit_db=80):
    """A compressor's release carries a trace of the first milliseconds, which are not kept."""
    assert level_db(original) > -45
    assert level_db((resumed - original)[SETTLED:]) < level_db(original) - limit_db


def test_a_new_process_carries_on_exactly(tmp_path):
    audio = new_game()
    build(audio)
    play(audio, 0, 65)
    save_scene(tmp_path / "save.json", audio)
    arguments = [tmp_path / "save.json", "65", "260", tmp_path / "resumed.npy"]
    subprocess.run([sys.executable, "-P", scene_game.__file__, *arguments], check=True, timeout=200)
    assert_same(np.load(tmp_path / "resumed.npy"), play(audio, 65, 260))


@pytest.mark.parametrize("frames_a_tick", [800, 1600])
def test_saving_changes_nothing_and_any_tick_can_be_resumed(frames_a_tick):
    dt, saves = frames_a_tick / RATE, {}
    build(audio := new_game())
    original = play(audio, 0, 200, dt)
    esper.clear_database()
    build(audio := new_game())
    assert np.array_equal(original, play(audio, 0, 200, dt, lambda tick: saves.update({tick: scene_to_data(audio)})))
    for tick in range(1, 150, 7):
        esper.clear_database()
        scene_from_data(saves[tick], audio := new_game(seed=tick))
        assert_same(play(audio, tick, tick + 50, dt), original[tick * frames_a_tick :][: 50 * frames_a_tick], 72)


def test_a_limiter_in_mid_release_carries_on():
    audio = new_game()
    audio.play("sine", loop=True)
    audio.play("beep", volume=10, fade_out=0.01)
    audio.render(0.1)
    audio.sounds()[1].stop()
    audio.render(0.05)
    save, original = scene_to_data(audio), audio.render(0.5)
    scene_from_data(save, audio := new_game())
    assert save["live"]["limiter_gain"] < 0.7
    assert_same(audio.render(0.5), original)


def test_a_quick_load_in_the_same_game_goes_back():
    build(audio := new_game())
    play(audio, 0, 60)
    save = scene_to_data(audio)
    original, count = play(audio, 60, 160), len(save["entities"])
    for onto in (True, False, False):
        scene_from_data(save, audio, onto=onto)
        assert len(list(esper.get_entities())) == count
        assert level_db((play(audio, 60, 160) - original)[SETTLED:]) < level_db(original) - 60


@pytest.mark.parametrize("seed", range(60))
def test_random_games_survive_the_round_trip(seed):
    chance = random.Random(seed)

    def fields():
        choices = {
            "volume": chance.uniform(0.1, 0.4),
            "pitch": chance.uniform(0.3, 3),
            "loop": True,
            "delay": chance.random(),
            "fade_in": chance.random(),
            "fade_out": chance.random(),
            "start_offset": chance.random() / 4,
            "random_start": True,
            "pan": chance.uniform(-1, 1),
            "priority": chance.randrange(256),
            "bus": chance.choice(["ambient", "ui"]),
            "low_pass_hz": chance.uniform(800, 9000),
            "velocity": (chance.uniform(-30, 30), 0, 0),
        }
        return dict(chance.sample(sorted(choices.items()), chance.randrange(7)))

    def place():
        return [chance.uniform(-8, 8) for _ in range(3)]

    def clip():
        return chance.choice(["sine", "noise", "explosion", ["beep", "pickup"]])

    def poke():
        if sounds := audio.sounds("sfx"):
            sound = chance.choice(sounds)
            chance.choice(
                [sound.stop, sound.pause, sound.restart, lambda: sound.fade_to(0.2, 1), lambda: sound.seek(0.1)]
            )()

    def forget():
        if sources := esper.get_component(AudioSource):
            esper.delete_entity(min(entity for entity, _ in sources), immediate=True)

    audio = new_game(max_voices=chance.randrange(3, 12))
    audio.mixer.bus("master").volume = 0.3
    listener()
    esper.create_entity(music := MusicState("sine", volume=0.2, crossfade=0.5))
    actions = [
        lambda: esper.create_entity(Transform(place()), AudioSource(clip(), **fields())),
        lambda: esper.create_entity(AudioSource(clip(), spatial=False, **fields())),
        lambda: audio.play(clip(), at=chance.choice([None, place()]), **fields()),
        lambda: setattr(music, "track", chance.choice(["sine", "noise", "beep"])),
        lambda: audio.render(chance.randrange(1, 9) / 60),
        lambda: audio.render(1 / 60),
        poke,
        forget,
    ]
    for _ in range(60):
        chance.choice(actions)()
    save, original = scene_to_data(audio), audio.render(1.5)
    esper.clear_database()
    scene_from_data(save, audio := new_game())
    assert_same(audio.render(1.5), original)


@pytest.mark.parametrize(
    ("live", "section", "elsewhere"),
    [
        (Playback, saved.SoundState, {"samples", "clock", "position", "equal_power", "looping", "paused", "ended"}),
        (Motion, saved.MotionState, set()),
        (Obstruction, saved.WallState, {"contending", "settled"}),
        (Gait, saved.GaitState, {"feet", "known", "jumped", "landing", "stepped"}),
        (BusLevels, saved.BusState, {"block_peak", "mean_square"}),
    ],
)
def test_every_field_of_live_state_has_its_place_in_the_format(live, section, elsewhere):
    assert live.__annotations__.keys() - elsewhere <= set(section.__struct_fields__)


def test_the_version_1_file_always_opens():
    audio = new_game()
    entities = load_scene(Path(__file__).with_name("version1.json"), audio)
    assert esper.component_for_entity(entities["music"], MusicState).level == "combat"
    assert audio.music.track in ("riff", "mid", "low")
    frames = play(audio, 65, 185)
    assert [level_db(part) for part in np.split(frames, 4)] == pytest.approx([-18.8, -22.4, -22.1, -18.9], abs=1)


def test_another_sample_rate_carries_on_from_the_same_time():
    audio = new_game()
    add_ramp(audio)
    audio.play("ramp", start_offset=1)
    audio.play("sine", delay=2, pan=1, loop=True)
    audio.render(0.5)
    save, other = scene_to_data(audio), new_game(44_100)
    add_ramp(other)
    scene_from_data(save, other)
    assert heard_time(other.render(1.4)) == pytest.approx(2.9, abs=1e-3)
    frames = other.render(0.3)
    assert np.ptp(frames[:4000, 1]) < 0.02 and pitch_hz(np.diff(frames[5000:, 1]), 44_100) == pytest.approx(440, abs=1)


def test_loading_fades_in_within_10_ms_and_holds_until_the_first_tick():
    audio = new_game()
    add_steady(audio)
    audio.play("steady", loop=True, pan=-1)
    audio.render(0.25)
    save = scene_to_data(audio)
    audio.stop()
    audio.mixer.bus("sfx").volume = 0.1
    audio.play("sine", loop=True)
    before = audio.render(0.1)
    scene_from_data(save, audio)
    assert audio.sounds()[0].playhead == 0.25
    assert scene_to_data(audio)["live"]["sounds"] == save["live"]["sounds"]
    after = audio.render(0.1)
    assert after[480:, 0] == pytest.approx(0.5) and not clicks(np.concatenate([before[2000:], after]), 0.005)


def test_saving_from_a_pause_menu():
    audio, level = new_game(), esper.current_world
    add_ramp(audio)
    add_steady(audio, value=0)
    esper.create_entity(AudioSource("ramp", spatial=False, pan=-1, volume=0.5))
    esper.create_entity(MusicState("ramp", crossfade=0, volume=0.5))
    audio.render(1)
    audio.pause("sfx")
    esper.switch_world("pause menu")
    esper.create_entity(MusicState("steady", crossfade=0))
    audio.render(1)
    save = scene_to_data(audio, world=level)
    scene_from_data(save, audio, world="loaded")
    assert esper.current_world == "pause menu" and not audio.render(0.5).any()
    esper.switch_world("loaded")
    assert audio.render(0.5)[-1] * 10 == pytest.approx([1.5 * 1.499, 0.5 * 1.499], abs=1e-3)


def test_a_level_file_starts_afresh():
    audio = new_game()
    add_ramp(audio, seconds=1)
    esper.create_entity(AudioSource("ramp", spatial=False))
    esper.create_entity(late := AudioSource("sine", spatial=False, playing=False, loop=True))
    audio.render(0.1)
    late.playing = True
    audio.play("beep", loop=True)
    audio.render(1.5)
    scene_from_data(scene_to_data(audio), audio)
    level = scene_to_data(audio, live=False)
    assert "live" not in level
    scene_from_data(level, audio)
    assert heard_time(audio.render(0.5)) == pytest.approx(0.5, abs=1e-4) and audio.count() == 1


def test_a_start_time_follows_the_new_clock():
    audio = new_game()
    audio.render(5)
    esper.create_entity(source := AudioSource("beep", spatial=False, start_at=5.5))
    save, audio = scene_to_data(audio), new_game()
    (entity,) = scene_from_data(save, audio).values()
    assert esper.component_for_entity(entity, AudioSource) == dataclasses.replace(source, start_at=0.5)
    assert a.testing.onsets(audio.render(1))[0] / RATE == pytest.approx(0.501, abs=0.001)
