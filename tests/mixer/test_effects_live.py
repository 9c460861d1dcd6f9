"""Changing effects and chains while they play."""

import copy
import math

import numpy as np
import pytest
from kit.audio_files import tone
from kit.sounds import DELAY, RATE, add_steady, add_tone

from audio_ecs import (
    AudioError,
    Band,
    BandPass,
    BandShape,
    BusSnapshot,
    Chorus,
    Compressor,
    Delay,
    Distortion,
    Effect,
    Equalizer,
    HighPass,
    Limiter,
    LowPass,
    OfflineOutput,
    Reverb,
    ReverbPreset,
    Snapshot,
)
from audio_ecs.components.kinds import Maybe, Number
from audio_ecs.testing import clicks, level_db, onsets

SAMPLES = [
    LowPass(150),
    HighPass(400),
    BandPass(500),
    Equalizer([Band(250, -12)]),
    Compressor(-20, release=0.02),
    Limiter(-20),
    Delay(0.013, 0.5),
    Chorus(),
    Distortion(6),
    Reverb("small_room"),
]
CHANGES = {
    LowPass: {"cutoff_hz": 8000, "q": 2},
    HighPass: {"cutoff_hz": 20, "q": 3},
    BandPass: {"center_hz": 200, "q": 8},
    Equalizer: {"bands": [Band(100, 3, 2, "high_shelf"), Band(220, -20)]},
    Compressor: {"threshold_db": -10, "ratio": 1, "attack": 0.5, "release": 0.002, "knee_db": 40, "makeup_db": 12},
    Limiter: {"ceiling_db": -50, "release": 0.001},
    Delay: {"time": 0.0702, "feedback": 0, "damping": 1},
    Chorus: {"rate_hz": 5, "depth": 0.9, "delay": 0.002, "feedback": -0.5, "spread": 1},
    Distortion: {"drive_db": 14, "hardness": 1, "output_db": 0},
    Reverb: {"preset": "cave", "decay_time": 1, "early_level": 1, "late_level": 0, "wet": 0.2}
    | {"diffusion": 0, "density": 1, "room_size": 1, "damping": 1},
}


def name_of(effect):
    return type(effect).__name__


each_effect = pytest.mark.parametrize("effect", SAMPLES, ids=name_of)


def start(audio, effects, bus="sfx"):
    """A low tone, faded in so that no echo of its start counts as a click."""
    audio.mixer.bus(bus).effects = effects
    add_tone(audio, 220, name=bus, amplitude=0.4)
    audio.play(bus, loop=True, fade_in=0.05, bus=bus)
    return audio.mixer.bus(bus)


def add_burst(audio, seconds=0.02):
    samples = tone(220, seconds, RATE)
    audio.clips.add("burst", samples * np.hanning(len(samples)), RATE)


def chain_of(audio):
    return audio.mixer.tree.node("sfx").chain


@pytest.mark.parametrize(
    ("effect", "field", "value"),
    [
        pytest.param(effect, field, value, id=f"{name_of(effect)}.{field}")
        for effect in SAMPLES
        for field, value in {**CHANGES[type(effect)], "mix": 0.1, "bypass": True}.items()
    ],
)
def test_every_field_is_heard_without_a_click(make_audio, effect, field, value):
    assert CHANGES[type(effect)].keys() == effect.kinds.keys() - Effect.kinds.keys()

    def heard(values):
        with make_audio() as audio:
            (live,) = start(audio, [copy.deepcopy(effect)]).effects
            parts = [audio.render(0.1013)]
            for written in values:
                setattr(live, field, written)
                parts.append(audio.render(0.2013))
        return np.vstack(parts)

    usual = getattr(effect, field)
    changed = heard([value, usual])
    assert clicks(changed) == []
    assert abs(changed - heard([usual, usual])).max() > 1e-4


EDITS = {
    "append": lambda bus: bus.effects.append(HighPass(300)),
    "insert": lambda bus: bus.effects.insert(0, Limiter(-20)),
    "remove": lambda bus: bus.effects.pop(0),
    "clear": lambda bus: bus.effects.clear(),
    "reverse": lambda bus: bus.effects.reverse(),
    "twice": lambda bus: bus.effects.append(bus.effects[0]),
    "item": lambda bus: bus.effects.__setitem__(0, HighPass(300)),
    "list": lambda bus: setattr(bus, "effects", [BandPass(400), LowPass(100)]),
    "add band": lambda bus: bus.effects[2].bands.append(Band(220, -9)),
    "drop band": lambda bus: bus.effects[2].bands.pop(0),
    "band gain": lambda bus: setattr(bus.effects[2].bands[0], "gain_db", 6),
    "band shape": lambda bus: setattr(bus.effects[2].bands[0], "shape", "high_shelf"),
    "band frequency": lambda bus: setattr(bus.effects[2].bands[0], "frequency_hz", 9000),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_chain_comes_to_sound_like_a_new_one_without_a_click(make_audio, edit):
    audio = make_audio()
    bus = start(audio, [LowPass(300), Distortion(12), Equalizer([Band(200, -9), Band(600, 3, shape="low_shelf")])])
    before = audio.render(0.1013)
    EDITS[edit](bus)
    heard = np.vstack([before, audio.render(0.1987)])
    fresh = make_audio()
    start(fresh, copy.deepcopy(bus.effects))
    assert clicks(heard) == []
    assert abs(heard - fresh.render(0.3))[-2400:].max() < 1e-5


def test_edits_in_every_tick_do_not_click_or_pile_up(audio):
    random, pool = np.random.default_rng(1), copy.deepcopy(SAMPLES)
    bus, parts = start(audio, []), []
    for _ in range(100):
        bus.effects[:] = [pool[index] for index in random.integers(len(pool), size=random.integers(4))]
        parts.append(audio.render(random.uniform(0.002, 0.04)))
    bus.effects.clear()
    assert clicks(np.vstack([*parts, audio.render(0.1)])) == []
    assert len(chain_of(audio).state.lineup.slots) == 0


def test_an_equal_replacement_is_the_one_that_is_live(audio):
    bus = start(audio, [Equalizer([Band(220, 0)])])
    usual = level_db(audio.render(0.2)[-4800:])
    bus.effects[0] = copy.deepcopy(bus.effects[0])
    audio.update()
    bus.effects[0].bands = [Band(220, 0)]
    audio.update()
    bus.effects[0].bands[0].gain_db = -6
    assert level_db(audio.render(0.2)[-4800:]) == pytest.approx(usual - 6, abs=0.01)


def test_one_object_on_two_buses_shares_its_settings_and_not_its_sound(audio):
    add_burst(audio)
    delay = Delay(0.3, 0, mix=1)
    for bus in ("sfx", "ui"):
        audio.mixer.bus(bus).effects.append(delay)
    audio.update()
    delay.time = 0.1
    audio.play("burst", bus="sfx", pan=-1)
    audio.play("burst", bus="ui", pan=1, delay=0.05)
    left, right = audio.render(0.5).T
    assert np.divide(onsets(left) + onsets(right), RATE) == pytest.approx([0.1, 0.15], abs=0.004)


def test_a_new_list_every_tick_sounds_like_writing_the_fields(make_audio):
    rebuilt, written = make_audio(), make_audio()
    buses = [start(audio, [LowPass(2000), Delay(0.05), Reverb()]) for audio in (rebuilt, written)]
    for cutoff in np.geomspace(2000, 100, 30):
        buses[0].effects = [LowPass(cutoff), Delay(0.05), Reverb()]
        buses[1].effects[0].cutoff_hz = cutoff
        assert np.array_equal(rebuilt.render(1 / 60), written.render(1 / 60))


@pytest.mark.parametrize("order", [1, -1])
def test_reordering_keeps_the_tail(audio, order):
    add_burst(audio)
    bus = audio.mixer.bus("sfx")
    bus.effects = [Delay(0.2, 0, mix=1), LowPass()][::order]
    audio.play("burst")
    audio.render(0.1)
    bus.effects.reverse()
    assert abs(audio.render(0.2)).max() > 0.25


@pytest.mark.parametrize(
    ("effect", "field", "value"), [(Delay(0.5, 0, mix=1), "time", 0.1523), (Chorus(0, 0, 0.05, mix=1), "delay", 0.0213)]
)
def test_shortening_a_delay_while_its_echo_is_on_the_way_does_not_click(audio, effect, field, value):
    seconds = 0.4 * getattr(effect, field)
    add_burst(audio, seconds)
    audio.mixer.bus("sfx").effects = [effect]
    audio.play("burst")
    before = audio.render(1.25 * seconds + 0.01)
    setattr(effect, field, value)
    after = audio.render(0.3)
    assert abs(after).max() > 0.1
    assert clicks(np.vstack([before, after])) == []


@pytest.mark.parametrize("bad", ["reverb", LowPass, None, Band(), Effect(), np.zeros(3)], ids=name_of)
def test_a_bad_item_raises_if_assigned_and_is_logged_once_if_slipped_in(audio, caplog, bad):
    bus = start(audio, [LowPass(220)])
    usual = level_db(audio.render(0.2)[-4800:])
    with pytest.raises(AudioError, match="Effect"):
        bus.effects = [HighPass(), bad]
    with pytest.raises(AudioError, match="Effect"):
        audio.mixer.add_bus("other", effects=[bad])
    assert (bus.effects, len(audio.mixer.buses)) == ([LowPass(220)], 6)
    bus.effects[0] = bad
    with pytest.raises(AudioError):
        audio.mixer.restore_snapshot(Snapshot({"sfx": BusSnapshot()}), 1)
    assert level_db(audio.render(0.2)[-4800:]) == pytest.approx(usual, abs=0.01)
    assert len([message for message in caplog.messages if "'sfx' keeps its effects" in message]) == 1
    bus.effects.clear()
    assert level_db(audio.render(0.2)[-4800:]) == pytest.approx(usual + 3.01, abs=0.01)


@pytest.mark.parametrize(("extra", "message"), [([3], "only Band"), ([Band()] * 16, "at most 16")])
def test_bad_bands(audio, caplog, extra, message):
    (equalizer,) = start(audio, [Equalizer([Band(220, -6)])]).effects
    usual = level_db(audio.render(0.2)[-4800:])
    with pytest.raises(AudioError, match=message):
        equalizer.bands = equalizer.bands + extra
    equalizer.bands.extend(extra)
    for gain_db in range(10):
        equalizer.bands[0].gain_db = gain_db
        audio.update()
    assert level_db(audio.render(0.1)) == pytest.approx(usual, abs=0.01)
    assert len([line for line in caplog.messages if message in line]) == 1


@each_effect
@pytest.mark.parametrize("change", ["add", "mix"])
def test_a_change_in_silence_applies_from_the_next_sounds_first_sample(make_audio, effect, change):
    used, fresh = make_audio(), make_audio()
    still = copy.deepcopy(effect)
    if isinstance(still, Chorus):
        still.rate_hz = 0
    used.mixer.bus("sfx").effects = [LowPass(5000)] if change == "add" else [copy.deepcopy(still)]
    used.mixer.bus("sfx").effects[0].mix = 0.2
    add_steady(used, "silence", value=0.0, seconds=0.01)
    used.play("silence")
    used.render(2048 / RATE)
    for audio in (used, fresh):
        add_steady(audio)
        audio.mixer.bus("sfx").effects[:] = [still]
        audio.play("steady")
    assert abs(used.render(0.05) - fresh.render(0.05)).max() < 1e-6


@each_effect
def test_the_size_of_ticks_makes_no_difference(make_audio, effect):
    def heard(tick_frames):
        audio = make_audio()
        add_burst(audio, 0.1)
        bus = audio.mixer.bus("sfx")
        bus.effects = [copy.deepcopy(effect)]
        audio.play("burst")
        audio.play("burst", delay=2)  # by when it has slept
        for frames in (2400, 108_000):
            for done in range(0, frames, tick_frames):
                audio.update(min(tick_frames, frames - done) / RATE)
            for field, value in CHANGES[type(effect)].items():
                if field not in ("preset", "decay_time"):
                    setattr(bus.effects[0], field, value)
        return audio.output.take()

    assert abs(heard(311) - heard(RATE)).max() < 1e-5


@each_effect
def test_an_idle_effect_goes_to_sleep(audio, effect):
    add_burst(audio)
    audio.mixer.bus("sfx").effects = [effect]
    (running,) = chain_of(audio)._running
    audio.update()
    assert running.slot.awake_frames == 0
    audio.play("burst")
    audio.update()
    assert running.slot.awake_frames > 0
    for _ in range(5):
        audio.update(1)
    assert running.slot.awake_frames == 0
    assert not audio.render(0.05).any()


def extreme(component, random):
    for name, kind in component.kinds.items():
        number = kind.kind if isinstance(kind, Maybe) else kind
        if isinstance(number, Number):
            setattr(component, name, random.choice([number.low, number.high]))
    if isinstance(component, Equalizer):
        shapes = random.choice(list(BandShape), random.choice([1, 16]))
        component.bands = [extreme(Band(shape=shape), random) for shape in shapes]
    if isinstance(component, Reverb):
        component.preset = random.choice(list(ReverbPreset))
    return component


@each_effect
@pytest.mark.parametrize("rate", [8000, 96_000])
def test_extreme_settings_stay_within_full_scale_and_leave_no_harm(make_audio, effect, rate):
    audio, random = make_audio(OfflineOutput(rate)), np.random.default_rng(rate)
    audio.clips.add("noise", random.uniform(-1, 1, (rate, 2)), rate)
    sound, bus = audio.play("noise", loop=True, volume=1000), audio.mixer.bus("sfx")
    for _ in range(25):
        bus.effects = [extreme(copy.deepcopy(effect), random) for _ in range(2)]
        assert abs(audio.render(random.choice([0.001, 0.05]))).max() <= 1
        assert all(map(math.isfinite, [*audio.mixer.meter("sfx"), *chain_of(audio).levels()]))
    bus.effects, sound.volume = [copy.deepcopy(effect)], 0.1
    assert -60 < level_db(audio.render(0.7)[-rate // 10 :]) < 0


def test_levels_carry_a_chain_on_from_where_it_was(make_audio):
    saved, loaded = make_audio(), make_audio()
    for audio in (saved, loaded):
        add_tone(audio, 200)
        audio.mixer.bus("sfx").effects = [Compressor(-30, release=2), Limiter(-30, release=2), Chorus(3)]
    loud = saved.play("tone", volume=4)
    saved.render(0.2)
    loud.stop()
    saved.render(0.3)
    levels = chain_of(saved).levels()
    chain_of(loaded).restore_levels(levels)
    assert chain_of(loaded).levels() == levels
    for audio in (saved, loaded):
        audio.play("tone", volume=0.1)
    assert abs(saved.render(0.2) - loaded.render(0.2)).max() < 1e-7


def test_levels_out_of_range_are_brought_into_it(audio):
    start(audio, [Compressor(), Limiter(), Chorus()])
    chain_of(audio).restore_levels([math.nan, -1, math.inf])
    assert chain_of(audio).levels() == [0, 0, 1, 0]


def test_at_once_cuts_short_a_fade_that_a_write_began(audio):
    add_steady(audio)
    audio.play("steady", pan=-1)
    audio.render(0.1)
    audio.mixer.bus("sfx").effects = [Compressor(ratio=1, makeup_db=-20)]
    audio.mixer.tree.sync_effects(at_once=True)
    assert audio.render(0.01)[DELAY, 0] == pytest.approx(0.05)


def test_a_snapshot_fades_an_effect_out_where_it_stands_and_leaves_the_games_object_alone(audio):
    delay, reverb = Delay(0.05), Reverb()
    bus = start(audio, [delay, reverb])
    steady = audio.render(1)
    audio.mixer.restore_snapshot(Snapshot({"sfx": BusSnapshot(effects=[Delay(0.05, mix=0.6)])}), 1)
    running = list(chain_of(audio)._running)
    halfway = audio.render(0.5)
    assert [type(effect) for effect in bus.effects] == [Delay, Reverb]
    assert [effect.mix for effect in bus.effects] == pytest.approx([0.45, 0.25], abs=0.01)
    assert [one.slot.wanted for one in running] == [True, True]
    assert clicks(np.vstack([steady, halfway, audio.render(0.6)])) == []
    assert bus.effects == [Delay(0.05, mix=0.6)]
    assert bus.effects[0] is delay
    assert reverb == Reverb()


@pytest.mark.parametrize("seed", range(6))
def test_a_snapshot_ends_with_exactly_its_own_effects(audio, seed):
    random = np.random.default_rng(seed)
    pool = [LowPass(300), LowPass(900, mix=0), HighPass(), HighPass(bypass=True), Equalizer([Band(gain_db=3)])]
    bus = start(audio, [pool[0], pool[0], pool[2]])
    for _ in range(5):
        target = [copy.copy(pool[index]) for index in random.integers(len(pool), size=random.integers(5))]
        audio.mixer.restore_snapshot(Snapshot({"sfx": BusSnapshot(effects=copy.deepcopy(target))}), 0.05)
        assert clicks(audio.render(0.1)) == []
        assert bus.effects == target
