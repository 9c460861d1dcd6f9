"""A game hears what it asks for from its first tick, and can wait for its device and clips."""

import time

import esper
import numpy as np
import pytest
from kit.audio_files import tone, write_wav
from kit.live import RATE, Game, live
from kit.sounds import add_steady, emitter, listener

from audio_ecs import (
    AudioOccluder,
    AudioSource,
    Band,
    BandPass,
    Chorus,
    Compressor,
    Delay,
    DeviceState,
    Distortion,
    Equalizer,
    HighPass,
    Limiter,
    LowPass,
    MusicState,
    ReverbZone,
    Transform,
)

EFFECTS = [
    LowPass(500),
    HighPass(5000),
    BandPass(200),
    Equalizer([Band(frequency_hz=1500, gain_db=-20)]),
    Compressor(threshold_db=-50),
    Limiter(ceiling_db=-24),
    Distortion(),
    Delay(time=0.02),
    Chorus(),
]


def heard_at_first(server, ask=lambda audio: None, **options):
    """The first 0.2 s of a tone to the right, in a new game that has one tick and no other."""
    esper.clear_database()
    recorder, game = server.record(), Game(**options)
    game.audio.clips.add("tone", tone(1500, 1, RATE, 0.3), RATE)
    listener()
    emitter((4, 0, -4), "tone", min_distance=10)
    ask(game.audio)
    game.tick()
    time.sleep(0.6)
    frames = recorder.frames()
    game.audio.close()
    return frames[np.flatnonzero(frames.any(axis=1))[0] :][: RATE // 5]


def levels(frames):
    return np.sqrt((frames**2).mean(axis=0))


@live
def test_reverb_walls_hrtf_and_each_effect_are_heard_from_the_first_tick(server):
    server.start()
    plain = levels(heard_at_first(server))

    def differs(*ask, **options):
        return not np.allclose(levels(heard_at_first(server, *ask, **options)), plain, rtol=0.03)

    assert not differs()
    assert differs(hrtf=True)
    assert differs(lambda _: esper.create_entity(Transform(), ReverbZone("cave", inner_radius=20, outer_radius=30)))
    assert differs(lambda _: esper.create_entity(Transform((0, 0, -2)), AudioOccluder((9, 9, 0.2), transmission=0.1)))
    for effect in EFFECTS:
        assert differs(lambda audio, effect=effect: audio.mixer.bus("sfx").effects.append(effect)), effect


@live
def test_waiting_ends_once_the_device_that_was_asked_for_takes_sound(server):
    server.start().add_sink("headset")
    game = Game()
    game.audio.wait_until_ready()
    assert game.audio.output.connection.takes_sound
    game.audio.settings.device = "headset"
    game.audio.wait_until_ready()
    assert (game.status.state, game.status.device) == (DeviceState.PLAYING, "headset")


@live
def test_waiting_ends_at_once_where_there_is_no_device(server):
    game, began = Game(), time.monotonic()
    game.audio.wait_until_ready()
    assert game.status.state is DeviceState.SILENT and time.monotonic() - began < 2


@pytest.mark.parametrize("component", [lambda: AudioSource("level.wav"), lambda: MusicState("level.wav", crossfade=0)])
def test_waiting_loads_the_clips_that_components_name(component, make_audio, tmp_path):
    write_wav(tmp_path / "level.wav", tone(440, 1, RATE), RATE)
    audio = make_audio(assets=tmp_path)
    esper.create_entity(component())
    audio.wait_until_ready()
    assert audio.time == 0
    (tmp_path / "level.wav").unlink()
    assert audio.render(0.1).max() > 0.2


def test_waiting_leaves_a_missing_clip_to_the_tick_and_is_safe_after_close(audio):
    add_steady(audio)
    esper.create_entity(AudioSource("absent.wav"))
    esper.create_entity(AudioSource("steady"))
    audio.wait_until_ready()
    assert audio.render(0.1).max() > 0.2
    audio.close()
    audio.wait_until_ready()
