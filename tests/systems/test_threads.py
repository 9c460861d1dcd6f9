"""Closing, exiting, overload and other threads, with a real device running."""

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import esper
import numpy as np
import pytest
from kit.audio_files import tone, write_wav
from kit.live import RATE, Game, counter, expect_unbroken, live, undisturbed

from audio_ecs import AudioListener, AudioSource, DeviceState, EndReason, LowPass, SoundEnded, Transform
from audio_ecs.systems import housekeeping

SCRIPT = """
import atexit, os, signal, threading, time
from audio_ecs import AudioSystem

signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background would ignore it
ctrl_c = lambda: os.kill(os.getpid(), signal.SIGINT)
atexit.register(lambda: print(output.status.state))  # the first registered runs last
audio = AudioSystem()
output = audio.output
audio.clips.add("steady", [0.1] * 48_000, 48_000)
audio.play("steady", loop=True)
time.sleep(0.2)
print(audio.stats.device.state, flush=True)
"""
INTERRUPTED = -signal.SIGINT, "KeyboardInterrupt"
ENDINGS = {
    "closed": ("audio.close()", 0, ""),
    "not closed": ("del audio", 0, ""),
    "exception": ("raise ValueError('a bug')", 1, "ValueError: a bug"),
    "Ctrl-C": ("threading.Timer(0.1, ctrl_c).start()\nwhile True: audio.update()", *INTERRUPTED),
    "Ctrl-C while closing": ("audio.output.close = ctrl_c; audio.close()", *INTERRUPTED),
}


def endings(game):
    return [event for event in game.events if isinstance(event, SoundEnded)]


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


@live
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_process_ends_cleanly(server, ending):
    server.start()
    code, status, last_line = ENDINGS[ending]
    game = subprocess.run([sys.executable, "-c", SCRIPT + code], capture_output=True, text=True, timeout=60)
    assert (game.stdout, game.returncode) == ("playing\nclosed\n", status), game.stderr
    assert game.stderr.count("Traceback") == bool(last_line), game.stderr
    assert game.stderr.rstrip().endswith(last_line)


@live
def test_after_closing_nothing_plays_and_nothing_raises(server):
    recorder, game = server.start().record(), Game()
    audio, sound = game.audio, game.play_counter(5)
    path = write_wav(server.folder / "a.wav", counter(1), RATE)
    game.run_until(lambda: recorder.frames().any())
    audio.close()
    recorder.listen(0.05)
    start = recorder.position

    audio.close()
    late = audio.play(audio.clips.load(path, stream=True), loop=True)
    esper.create_entity(AudioSource("beep"))
    sound.restart()
    sound.seek(1)
    audio.mixer.bus("sfx").volume = 0.5
    audio.settings.device = "speakers"
    audio.max_voices = 1000
    audio.resume()
    audio.clips.unload("counter")
    game.run(0.2)
    assert not recorder.frames(start).any()
    assert not (sound.active or late.active)
    assert (audio.stats.total_voices, game.status.state) == (0, DeviceState.CLOSED)
    assert not server.control("list", "short", "sink-inputs")


@live
def test_closing_from_an_event_handler_loses_no_event(server):
    server.start()
    game, ended = Game(), []

    def on_end(event):
        ended.append((event.sound, event.reason))
        game.audio.close()

    esper.set_handler("sound_ended", on_end)
    loop = game.play_counter(1, loop=True)
    short = [game.audio.play("counter", start_offset=0.99) for _ in range(2)]
    time.sleep(0.3)
    game.run(0.1)
    assert game.status.state is DeviceState.CLOSED
    assert ended == [(short[0], EndReason.FINISHED), (short[1], EndReason.FINISHED), (loop, EndReason.STOPPED)]


@live
def test_two_hundred_openings_leak_nothing(server):
    server.start()
    path = write_wav(server.folder / "a.wav", counter(0.1), RATE)

    def cycle(count):
        for _ in range(count):
            with Game(period_ms=2).audio as audio:
                assert audio.stats.device.state is DeviceState.PLAYING
                audio.play(audio.clips.load(path, stream=True))
                esper.create_entity(AudioSource(path, spatial=False))
                esper.process()
            esper.remove_processor(type(audio))
            esper.clear_database()
        del audio
        megabytes = resident_megabytes()
        time.sleep(0.2)
        return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), megabytes

    threads, descriptors, megabytes = cycle(40)
    after = cycle(160)
    assert after[:2] == (threads, descriptors)
    assert after[2] - megabytes < 30  # the allocator's noise; one leaked system a cycle would be ten times this
    assert threading.enumerate() == [threading.current_thread()]


@live
def test_an_error_between_ticks_does_not_end_the_search_for_a_device(server):
    game, calls = Game(), []

    def fail():
        calls.append(None)
        raise ValueError("a bug")

    game.audio.engine.renderer.free_retired = fail
    server.start()
    assert any(time.sleep(0.05) or game.status.state is DeviceState.PLAYING for _ in range(200))
    assert calls


@live
def test_a_burst_of_ten_thousand_plays_ends_once_each(server):
    recorder, game = server.start().record(), Game()
    game.audio.clips.add("left", counter(10) * [1, 0], RATE)
    game.audio.clips.add("right", np.full((RATE // 10, 2), [0, 0.001]), RATE)
    game.audio.play("left", priority=255)
    game.run_until(lambda: recorder.frames().any())
    start = recorder.position
    sounds = [game.audio.play("right") for _ in range(10_000)]
    game.run_until(lambda: game.audio.count() == 1)
    assert Counter(event.sound for event in endings(game)) == Counter(sounds)
    assert {event.reason for event in endings(game)} == {EndReason.FINISHED}
    assert game.audio.stats.dropped_events == 0
    frames = recorder.frames(start)
    assert frames[:, 1].max() > 0.2
    expect_unbroken(frames)


@live
def test_events_that_no_tick_collects_are_counted_when_dropped(server):
    housekeeping._MOST_EVENTS = 10
    server.start()
    game = Game()
    for _ in range(25):
        game.audio.play("beep").stop(0)
    time.sleep(0.3)
    game.tick()
    assert (len(endings(game)), game.audio.stats.dropped_events) == (10, 15)


@live
@pytest.mark.parametrize("stream", [False, True])
def test_unloading_a_playing_clip_ends_each_of_its_sounds_once(server, stream):
    recorder, game = server.start().record(), Game()
    path = write_wav(server.folder / "a.wav", tone(200, 5, RATE, 0.1), RATE)
    sounds = []
    for _ in range(8):
        clip = game.audio.clips.load(path, "a", stream=stream)
        sounds += [game.audio.play(clip, loop=True, pitch=pitch) for pitch in (1, 1.5)]
        game.run(0.06)
        game.audio.clips.unload("a")
        del clip
    game.run(0.2)
    assert Counter((e.sound, e.reason) for e in endings(game)) == Counter((s, EndReason.UNLOADED) for s in sounds)
    assert 0.1 < abs(recorder.frames()).max() < 0.3
    assert not recorder.listen(0.05).any()
    assert game.audio.stats.clip_bytes == 0


@live
def test_other_threads_read_stats_and_play_while_the_game_churns(server):
    server.start()
    game, done = Game(max_voices=16), threading.Event()
    audio = game.audio
    audio.clips.add("short", tone(440, 0.05, RATE), RATE)
    audio.mixer.bus("sfx").effects.append(LowPass())
    esper.create_entity(Transform(), AudioListener())
    game.tick()

    def watch():
        most = 0
        while not done.is_set():
            stats = audio.stats
            assert 0 <= stats.real_voices <= min(stats.total_voices, 64)
            assert stats.real_voices + stats.virtual_voices == stats.total_voices
            most = max(most, stats.total_voices)
        return most

    def play():
        sounds = []
        while not done.wait(0.002):
            sounds.append(audio.play("short"))
            sounds[-1].volume = 0.5
            audio.mixer.bus("ui").volume = len(sounds) % 2
        return sounds

    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(3) as threads:
        jobs = [threads.submit(job) for job in (watch, watch, play)]
        try:
            for number in range(60):
                for x in range(40):
                    esper.create_entity(Transform((x, 0, 0)), AudioSource("short", on_finish="delete_entity"))
                audio.max_voices = 16 + number % 49
                game.run(0.001)
        finally:
            done.set()
        most, _, played = (job.result() for job in jobs)
    game.run_until(lambda: audio.count() == 0)
    assert most >= 40
    assert played
    assert Counter(e.sound for e in endings(game) if e.entity is None) == Counter(played)
    assert sum(event.entity is not None for event in endings(game)) == 60 * 40


@live
def test_a_mixer_that_cannot_keep_up_does_not_shut_the_game_out(server):
    server.start()
    game = Game(max_voices=16_384)
    game.audio.clips.add("noise", np.full((RATE, 2), 1e-3), RATE)
    for _ in range(16_384):
        esper.create_entity(AudioSource("noise", loop=True, pitch=60.1, spatial=False))
    game.audio.output.mix_on_tick = False
    game.run_until(lambda: game.audio.stats.mixer_load > 1.2)
    for _ in range(3):
        game.tick()
    assert game.audio.stats.underruns > 0
    game.audio.stop(fade_out=0)
    game.run_until(lambda: game.audio.stats.mixer_load < 0.5)
    undisturbed(game.longest_tick < 2, f"a tick took {game.longest_tick:.1f} s")
    assert game.status.state is DeviceState.PLAYING
