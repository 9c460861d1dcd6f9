"""What a real sound server records while a game plays, stalls, or doesn't tick at all."""

import gc
import threading
import time

import esper
import miniaudio
import numpy as np
import pytest
from kit.audio_files import tone, write_wav
from kit.live import RATE, Disturbed, Game, counter, counts, expect_unbroken, heard_now, hold_the_gil, live, undisturbed

from audio_ecs import AudioListener, AudioSource, ClipLibrary, DeviceState, DeviceStatus, LowPass, Transform
from audio_ecs.testing import clicks, level_db, pan, pitch_hz

HALF_SCALE_SINE_DB = -9.03


def wait_for_sound(recorder):
    """Returns the position of the recording once something is heard."""
    assert any(recorder.listen(0.02).all() for _ in range(200))
    return recorder.position


def loudest_db(recorder):
    """The level of the loudest stretch, which a buffer dropped by the server doesn't lower."""
    return max(map(level_db, recorder.listen(0.2).reshape(-1, RATE // 100, 2)))


@live
@pytest.mark.parametrize("rate", [48_000, 44_100])
def test_a_positioned_tone_is_heard_at_its_pitch_level_and_side(server, rate):
    recorder, game = server.start(rate).record(), Game()
    assert game.status == DeviceStatus(DeviceState.PLAYING, "speakers")
    assert game.audio.output.sample_rate == rate
    game.audio.clips.add("tone", tone(440, 1, RATE), RATE)
    esper.create_entity(Transform(), AudioListener())
    esper.create_entity(Transform((2, 0, 0)), AudioSource("tone", loop=True))
    game.run(0.3)
    start = recorder.position
    game.run(0.4)
    frames = recorder.frames(start, start + rate // 4)
    undisturbed(not clicks(frames), "the tone is broken")
    assert pitch_hz(frames, rate) == pytest.approx(440, abs=0.05)
    assert level_db(frames[:, 1]) == pytest.approx(HALF_SCALE_SINE_DB - 6.02, abs=0.05)
    assert pan(frames) == pytest.approx(1, abs=1e-3)


@live
@pytest.mark.parametrize("mix_on_tick", [True, False])
def test_stalls_leave_no_gap_and_no_lag(server, mix_on_tick):
    garbage = [[number] for number in range(1_000_000)]
    recorder, game = server.start().record(), Game(mix_on_tick=mix_on_tick)
    sound = game.play_counter(10)
    start = wait_for_sound(recorder)

    def lag():
        game.run(0.15)
        return min(sound.playhead - heard_now(recorder) for _ in range(4))

    lag_before = lag()
    hold_the_gil(0.5)
    game.tick()
    end = time.monotonic() + 0.3
    while time.monotonic() < end:
        pass
    game.tick()
    gc.collect()
    lag_after = lag()
    expect_unbroken(recorder.frames(start))
    undisturbed(abs(lag_after - lag_before) < 0.04, f"the lag went from {lag_before} to {lag_after}")
    assert game.audio.stats.underruns == 0
    assert game.changes == []
    assert (game.audio.output.connection.ring.mixed_by_tick > 0) == mix_on_tick
    del garbage


@live
def test_the_same_check_fails_a_python_callback(server):
    def periods():
        frames, at = counter(5), 0
        count = yield b""
        while True:
            count, at = (yield frames[at : at + count].tobytes()), at + count

    recorder, source = server.start().record(), periods()
    next(source)
    with miniaudio.PlaybackDevice(miniaudio.SampleFormat.FLOAT32, 2, RATE, 30) as device:
        device.start(source)
        start = wait_for_sound(recorder)
        hold_the_gil(0.5)
        frames = recorder.frames(start, recorder.position + RATE // 10)
    with pytest.raises(Disturbed):
        expect_unbroken(frames)
    assert np.count_nonzero(counts(frames) == 0) > 0.3 * RATE


@live
def test_a_stream_rides_out_a_two_second_stall(server):
    recorder, game = server.start().record(), Game()
    clip = game.audio.clips.load(write_wav(server.folder / "long.wav", counter(20), RATE, "f32"), stream=True)
    game.audio.play(clip, start_offset=9)  # past the opening, which is always decoded
    wait_for_sound(recorder)
    game.run(0.3)
    start = recorder.position
    hold_the_gil(2)
    game.run(1.4)  # on into what was decoded after the stall
    expect_unbroken(recorder.frames(start))
    assert clip.streamed
    assert game.audio.stats.underruns == 0


@live
def test_a_loop_wrap_and_a_scheduled_start_are_on_time_during_a_stall(server):
    recorder, game = server.start().record(), Game()
    audio, loop_frames = game.audio, RATE // 5
    audio.clips.add("left", counter(0.2) * [1, 0], RATE)
    audio.clips.add("right", counter(0.1) * [0, 1], RATE)
    start, zero = recorder.position, audio.time + 0.2
    audio.play("left", loop=True, start_at=zero)
    audio.play("right", start_at=zero + 0.5)
    game.tick()
    undisturbed(audio.time < zero, "the sounds were scheduled too late")
    hold_the_gil(1)
    frames = recorder.frames(start)
    frames = frames[np.argmax(frames[:, 0] > 0) :]
    assert len(frames) > 0.6 * RATE
    undisturbed(np.array_equal(counts(frames), np.arange(len(frames)) % loop_frames + 1), "the loop is broken")
    assert np.argmax(frames[:, 1] > 0) == RATE // 2


@live
def test_a_menu_needs_no_tick(server):
    recorder, audio = server.start().record(), Game().audio
    audio.clips.add("tone", tone(4000, 1, RATE), RATE)
    sfx, full = audio.mixer.bus("sfx"), HALF_SCALE_SINE_DB - 3.01

    def settles_at(low_db, high_db):
        return any(low_db <= loudest_db(recorder) <= high_db for _ in range(15))

    sound = audio.play("tone", loop=True)
    assert settles_at(full - 0.1, full + 0.1)
    sound.pause()
    assert settles_at(-200, -200)
    sound.resume()
    sfx.volume = 0.5
    assert settles_at(full - 6.1, full - 5.9)
    sfx.effects.append(LowPass(cutoff_hz=400))
    assert settles_at(full - 48, full - 45)
    sfx.effects[0].cutoff_hz = 4000
    assert settles_at(full - 9.2, full - 8.9)
    sound.stop()
    assert settles_at(-200, -120)
    assert not sound.active


@live
def test_a_clip_named_by_a_component_loads_off_the_game_thread(server):
    recorder, game = server.start().record(), Game(assets=server.folder)
    write_wav(server.folder / "late.wav", counter(5), RATE, "f32")
    build, threads, may_finish = ClipLibrary.build, [], threading.Event()

    def slow_build(*arguments):
        threads.append(threading.current_thread())
        may_finish.wait(10)
        return build(*arguments)

    ClipLibrary.build = slow_build
    start = recorder.position
    entity = esper.create_entity(AudioSource("late.wav", spatial=False))
    game.run(0.2)
    assert game.audio.sound(entity).active
    assert not recorder.frames(start).any()
    may_finish.set()
    game.run_until(lambda: recorder.frames(start).any())
    heard = counts(recorder.frames(start))
    assert heard[heard > 0][0] == 1
    assert len(threads) == 1
    assert threads[0] is not threading.current_thread()


def deschedule_at_the_gate(audio, seconds):
    """As if the system set the game thread aside in the middle of a block."""
    with audio.engine.lock:
        time.sleep(0.01)
        held = audio.engine.renderer.mixer_lock.held
        while held[0]:
            pass
        held[0] = 1
        hold_the_gil(seconds)
        undisturbed(held[0], "the device thread came to the gate at the same moment")
        held[0] = 0


@live
def test_the_reserve_covers_a_game_thread_set_aside_briefly(server):
    recorder, game = server.start().record(), Game(period_ms=100)
    game.play_counter(5)
    start = wait_for_sound(recorder)
    deschedule_at_the_gate(game.audio, 0.06)
    game.run(0.3)
    expect_unbroken(recorder.frames(start))
    assert game.audio.stats.underruns == 0


@live
def test_the_device_waits_only_so_long_for_a_game_thread_set_aside(server):
    recorder, game = server.start().record(), Game()
    game.play_counter(5)
    wait_for_sound(recorder)
    feed = game.audio.output.connection.ring
    asked_before = feed.device_frames
    deschedule_at_the_gate(game.audio, 0.6)
    undisturbed(feed.device_frames - asked_before > 0.4 * RATE, "the device's callbacks were held up")
    game.run(0.2)
    expect_unbroken(recorder.listen(0.1))
    assert game.audio.stats.underruns == 1
    assert game.changes == []
