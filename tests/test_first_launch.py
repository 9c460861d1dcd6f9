"""A live game whose kernels are not in the cache. Each game is a function here, run in a new process."""

import atexit
import faulthandler
import signal
import sys
import threading
import time

import esper
import numpy as np
import pulse
import pytest
from audio_files import tone
from live_kit import RATE, Game
from numba.core.compiler_lock import global_compiler_lock
from test_shipping import NOTICE, finish, start, warm_cache

from audio_ecs import (
    AudioListener,
    AudioOccluder,
    AudioSource,
    DeviceState,
    EndReason,
    LowPass,
    MusicState,
    ReverbZone,
    SoundEnded,
    Transform,
)
from audio_ecs.dsp.compiler import Compiled
from audio_ecs.mixer import gate, publishing, warm_up

pytestmark = pytest.mark.skipif(not pulse.AVAILABLE, reason=pulse.WHY_UNAVAILABLE)

TONES_HZ = {"loop": 400, "music": 700, "walled": 1100, "speech": 1700, "shot": 3000, "stopped": 4300, "hiss": 9000}


def launch(game, root):
    return start(f"import test_first_launch as games\ngames.host(games.{game.__name__})", root)


def host(game):
    faulthandler.dump_traceback_later(240, exit=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
    with pulse.PulseServer() as server:
        game(server.start().record())


def new_game(**options):
    game = Game(**options)
    for name, hz in TONES_HZ.items():
        game.audio.clips.add(name, tone(hz, {"shot": 0.3, "speech": 120}.get(name, 1), RATE, 0.1), RATE)
    return game


def level(frames, name):
    """The tone's highest level in any 50 ms, as a part of its clip's. A break in the recording hardly changes it."""
    size = RATE // 20
    pieces, window = frames[: len(frames) // size * size, 0].reshape(-1, size), np.hanning(size)
    wave = window * np.exp(2j * np.pi * TONES_HZ[name] * np.arange(size) / RATE)
    return np.abs(pieces @ wave).max() * 2 / window.sum() / 0.1


def is_compiling():
    return any(thread.name == "audio_ecs compiler" for thread in threading.enumerate())


def hold_the_compiler():
    """Until the event is set, so that what happens "meanwhile" doesn't depend on the machine's speed."""
    released, compile_now = threading.Event(), Compiled.compile

    def compile_later(kernel):
        if not kernel.is_compiled:
            with global_compiler_lock:
                released.wait()
        compile_now(kernel)

    Compiled.compile = compile_later
    atexit.register(released.set)
    return released


def game_with_everything(recorder):
    released = hold_the_compiler()
    game = new_game(hrtf=True)
    audio = game.audio
    audio.mixer.bus("ui").effects = [LowPass(cutoff_hz=500)]
    esper.create_entity(Transform(), AudioListener())
    esper.create_entity(Transform(), ReverbZone("cave", inner_radius=20, outer_radius=30))
    esper.create_entity(Transform((0, 0, -2)), AudioOccluder((5, 5, 0.2), transmission=0.1))
    walled = esper.create_entity(Transform((0, 0, -4)), AudioSource("walled", loop=True, min_distance=5))
    esper.create_entity(AudioSource("loop", loop=True))
    esper.create_entity(AudioSource("hiss", loop=True, bus="ui"))
    esper.create_entity(MusicState("music", crossfade=0))
    game.tick()
    speech, stopped = audio.play("speech"), audio.play("stopped", loop=True, fade_out=5)
    shots = [audio.play("shot", at=(1, 0, 0) if number % 2 else None, delay=number / 100) for number in range(20)]
    game.run(1)
    stopped.stop()
    assert game.status.state is DeviceState.SILENT and "compiling" in game.status.reason
    assert audio.time == 0 and "compiling" in str(audio.explain(walled))

    released.set()
    while game.status.state is not DeviceState.PLAYING:
        game.run(0.1)
    assert speech.playhead > audio.time + 0.5
    for _ in range(2):  # a bus asks for its effects' kernels once it has its own
        game.run(0.1)
        while is_compiling():
            game.run(0.1)
    game.run(0.5)

    assert game.changes[-1] == (DeviceState.PLAYING, "speakers")
    ends = {id(event.sound): event.reason for event in game.events if isinstance(event, SoundEnded)}
    assert ends == {id(stopped): EndReason.STOPPED} | {id(shot): EndReason.FINISHED for shot in shots}
    assert max(level(recorder.frames(), name) for name in ("shot", "stopped")) < 0.03
    now = recorder.listen(0.5)
    assert min(level(now, name) for name in ("loop", "music", "speech")) > 0.5
    assert level(now, "hiss") < 0.03
    assert audio.acoustics.binaural(walled)
    assert 0.005 < level(now, "walled") < 0.4 and audio.acoustics.occlusion(walled).walls == 1
    audio.play("shot", at=(1, 0, 0))
    game.run(0.8)
    assert level(recorder.listen(0.2), "shot") > 0.002  # the cave's tail
    audio.close()


def game_with_no_ticks(recorder):
    audio = new_game().audio
    shot = audio.play("shot")
    assert audio.output.status.state is DeviceState.PLAYING
    while shot.playing:
        time.sleep(0.01)
    recorder.listen(0.3)
    assert level(recorder.frames(), "shot") > 0.5
    audio.close()


def game_with_a_loading_screen(recorder):
    game = new_game()
    game.audio.mixer.bus("ui").effects = [LowPass(cutoff_hz=500)]
    esper.create_entity(Transform(), AudioListener())
    esper.create_entity(Transform(), ReverbZone("cave", inner_radius=20, outer_radius=30))
    esper.create_entity(AudioSource("shot"))
    esper.create_entity(AudioSource("hiss", bus="ui", fade_in=0.1))
    game.tick()
    game.audio.wait_until_ready()
    assert game.status.state is DeviceState.PLAYING
    assert all(kernel.is_compiled for kernel in warm_up.ZONE_KERNELS)
    game.run(0.8)
    assert level(recorder.frames(), "shot") > 0.5  # time spent waiting doesn't make it stale
    assert level(recorder.frames(), "hiss") < 0.03
    game.audio.close()


def game_that_closes_and_opens_again(recorder):
    released = hold_the_compiler()
    first = new_game()
    first.tick()
    first.audio.play("loop", loop=True)
    first.audio.close()
    first.audio.wait_until_ready()
    esper.switch_world("second")
    second = new_game()
    released.set()
    second.audio.play("music", loop=True)
    second.run(0.5)
    assert first.status.state is DeviceState.CLOSED
    assert level(recorder.frames(), "music") > 0.5 and level(recorder.frames(), "loop") < 0.03
    second.audio.close()


def game_that_quits(_):
    new_game().tick()
    sys.exit(3)


def game_that_is_interrupted(_):
    game = new_game()
    threading.Timer(0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    game.audio.wait_until_ready()
    signal.pause()


@pytest.fixture(scope="module")
def played_once(tmp_path_factory):
    """A cache, and what the game that filled it printed."""
    root = tmp_path_factory.mktemp("cache")
    folder = warm_cache(root, without=[gate.copy_between_blocks])
    return folder, finish(launch(game_with_everything, root))


def test_all_that_was_set_up_meanwhile_comes_in_after_one_log_line(played_once):
    (line,) = played_once[1].splitlines()
    assert NOTICE in line


def test_wait_until_ready_covers_effects_and_zones(played_once):
    folder, _ = played_once
    for kernel in ("*.copy_between_blocks", "*.weigh"):
        next(folder.glob(kernel)).unlink()
    assert NOTICE in finish(launch(game_with_a_loading_screen, folder.parent.parent))


@pytest.mark.parametrize("game", [game_with_no_ticks, game_that_closes_and_opens_again])
def test_play_waits_for_the_compiler_until_there_has_been_a_tick(game, tmp_path):
    warm_cache(tmp_path, without=[gate.copy_between_blocks])
    assert NOTICE in finish(launch(game, tmp_path))


def test_exiting_in_mid_compile_is_quiet(tmp_path):
    warm_cache(tmp_path, without=[publishing.publish])
    (line,) = finish(launch(game_that_quits, tmp_path), status=3).splitlines()
    assert NOTICE in line


def test_ctrl_c_ends_a_wait_for_the_compiler(tmp_path):
    warm_cache(tmp_path, without=[publishing.publish])
    said = finish(launch(game_that_is_interrupted, tmp_path), status=-signal.SIGINT)
    assert said.count("Traceback") == 1 and said.endswith("KeyboardInterrupt\n")
