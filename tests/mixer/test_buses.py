import math

import numpy as np
import pytest
from kit.sounds import CENTRE, DELAY, RATE, add_steady, add_tone, gains

from audio_ecs import AudioError, BusSnapshot, Ducking, HighPass, LowPass, Snapshot
from audio_ecs.testing import clicks, level_db


def heard_buses(audio):
    """Plays a power of two on each bus, so that the sum says which are audible."""
    add_steady(audio, value=0.001)
    names = [bus.name for bus in audio.mixer.buses]
    sounds = [audio.play("steady", bus=name, pan=-1, volume=2**index) for index, name in enumerate(names)]
    total = round(float(audio.render(0.05)[-1, 0]) * 1000)
    for sound in sounds:
        sound.stop()
    return {name for index, name in enumerate(names) if total >> index & 1}


def test_halving_ambient_lowers_its_loop_by_6_db_and_a_one_shot_on_sfx_by_0(audio):
    add_tone(audio)
    audio.play("tone", loop=True, bus="ambient", pan=-1)
    audio.play("tone", pan=1)
    before = audio.render(0.2)[-4800:]
    audio.mixer.bus("ambient").volume = 0.5
    after = audio.render(0.2)[-4800:]
    changes = [level_db(after[:, side]) - level_db(before[:, side]) for side in (0, 1)]
    assert changes == pytest.approx([-6.02, 0], abs=0.005)


def test_gains_multiply_through_the_tree_exactly_once(audio):
    add_steady(audio)
    audio.mixer.add_bus("weapons", "sfx", volume=0.5)
    audio.mixer.add_bus("guns", "weapons", user_volume=0.7)
    audio.mixer.bus("master").user_volume = 0.9
    audio.play("steady", bus="guns", volume=0.8)
    assert audio.mixer.effective_volume("guns") == pytest.approx(0.315)
    assert gains(audio) == pytest.approx([0.315 * 0.8 * CENTRE] * 2)


def test_solo_keeps_ancestors_and_children_and_mute_takes_children(audio):
    for name, parent in [("weapons", "sfx"), ("guns", "weapons"), ("steps", "sfx")]:
        audio.mixer.add_bus(name, parent)
    audio.mixer.bus("weapons").solo = True
    assert heard_buses(audio) == {"master", "sfx", "weapons", "guns"}
    audio.mixer.bus("weapons").solo = False
    audio.mixer.bus("sfx").muted = True
    assert heard_buses(audio) == {"master", "music", "voice", "ambient", "ui"}


def test_a_negative_volume_is_silence(audio):
    add_steady(audio)
    audio.mixer.bus("sfx").volume = -0.1
    audio.play("steady")
    assert audio.mixer.bus("sfx").volume == 0
    assert not gains(audio).any()


@pytest.mark.parametrize(
    ("name", "field", "value", "message"),
    [
        ("sfx", "parent", "guns", "cycle"),
        ("sfx", "parent", "mastr", "did you mean 'master'"),
        ("master", "parent", "ui", "only master"),
        ("sfx", "name", "other", "renamed"),
        ("music", "ducking", Ducking("voise"), "did you mean 'voice'"),
    ],
)
def test_a_bad_tree_is_refused_and_the_bus_stays_as_it_was(audio, name, field, value, message):
    audio.mixer.add_bus("guns", "sfx")
    bus = audio.mixer.bus(name)
    before = getattr(bus, field)
    with pytest.raises(AudioError, match=message):
        setattr(bus, field, value)
    assert getattr(bus, field) == before
    assert len(heard_buses(audio)) == 7


def test_moving_a_bus_does_not_click(audio):
    add_tone(audio, 100)
    bus = audio.mixer.add_bus("moved", "sfx")
    audio.mixer.bus("ui").volume = 0.1
    audio.play("tone", bus="moved", pan=-1)
    before = audio.render(0.1025)
    bus.parent = "ui"
    after = audio.render(0.1)
    assert clicks(np.vstack([before, after])[100:]) == []
    assert abs(after[-2400:]).max() == pytest.approx(0.05, abs=1e-4)


def test_meters(audio):
    add_tone(audio)
    audio.mixer.bus("sfx").volume = 0.5
    audio.play("tone")
    audio.render(0.9)
    assert audio.mixer.meter("sfx") == pytest.approx((0.25 * CENTRE, 0.125), rel=0.01)
    assert audio.mixer.meter("ui") == (0, 0)
    audio.render(4)
    assert audio.mixer.meter("master") == (0, 0)


def test_the_limiter_holds_a_pile_of_sounds_below_full_scale(audio):
    add_tone(audio)
    for _ in range(40):
        audio.play("tone")
    frames = audio.render(0.5)
    assert 0.9 < abs(frames).max() < 1
    assert clicks(frames[500:]) == []
    assert audio.mixer.limiter_delay == DELAY / RATE <= 0.0015


def test_mono(audio):
    add_steady(audio)
    audio.play("steady", pan=-1)
    before = audio.render(0.1)
    audio.settings.mono = True
    after = audio.render(0.1)
    assert after[-1] == pytest.approx([0.25, 0.25])
    assert clicks(np.vstack([before, after])[100:]) == []


def test_music_ducks_under_dialogue_and_comes_back(audio):
    add_steady(audio)
    add_tone(audio)
    audio.mixer.bus("music").ducking = ducking = Ducking("voice", attack=0.05, release=0.2)
    ducking.gain_db = -20
    audio.play("steady", bus="music", loop=True, pan=-1)
    assert gains(audio)[0] == pytest.approx(1)
    audio.play("tone", bus="voice", pan=1)
    music = audio.render(3)[:, 0] / 0.5
    assert music[[2400 + 400, RATE - 1, RATE + 9600 + 400, -1]] == pytest.approx(
        [0.1 + 0.9 / math.e, 0.1, 1 - 0.9 / math.e, 1], abs=0.06
    )
    assert clicks(music) == []


def test_a_snapshot_blends_in_over_its_time_and_leaves_the_players_volume(audio):
    add_steady(audio)
    sfx = audio.mixer.bus("sfx")
    sfx.volume = 0.2
    audio.mixer.take_snapshot("quiet")
    sfx.volume, sfx.user_volume = 1, 0.5
    audio.play("steady", loop=True, pan=-1)
    audio.render(0.1)
    audio.mixer.restore_snapshot("quiet", 1)
    heard = audio.render(1.5)[DELAY:, 0] / 0.25
    assert heard == pytest.approx(np.interp(np.arange(len(heard)), [0, RATE], [1, 0.2]), abs=1e-4)
    assert (sfx.volume, sfx.user_volume) == (0.2, 0.5)


def test_a_snapshot_glides_like_effects_and_fades_others(audio):
    add_tone(audio, 800)
    sfx = audio.mixer.bus("sfx")
    sfx.effects += [HighPass(cutoff_hz=20), LowPass(cutoff_hz=12_800)]
    audio.play("tone", loop=True)
    audio.render(0.2)
    audio.mixer.restore_snapshot(Snapshot({"sfx": BusSnapshot(effects=[LowPass(cutoff_hz=50)])}), 2)
    first = audio.render(1.08)  # the filter glides 30 ms behind the blend
    assert level_db(first[-4800:]) == pytest.approx(-12.04 - 3.01, abs=0.6)  # the cutoff is passing 800 Hz
    second = audio.render(1.2)
    assert level_db(second[-4800:]) == pytest.approx(-12.04 - 48.2, abs=0.2)
    assert sfx.effects == [LowPass(cutoff_hz=50)]
    assert clicks(np.vstack([first, second])) == []
