"""Choosing an output, and losing and regaining it, on a real sound server."""

import itertools
import os
import signal
import subprocess
import threading
import time

import numpy as np
import pytest
from kit.audio_files import tone
from kit.live import RATE, Game, expect_unbroken, heard_now, hold_the_gil, live, undisturbed

from audio_ecs import DeviceInfo, DeviceState, DeviceStatus, EndReason, list_devices
from audio_ecs.output import connection
from audio_ecs.testing import clicks, level_db, pitch_hz, tone_error_db

PLAYING, SILENT = DeviceState.PLAYING, DeviceState.SILENT


class Counting(Game):
    """Plays the counter, and knows where it should have got to."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.sound = self.play_counter()
        self._began = time.monotonic()

    def expect_on_time(self, playhead=None):
        error = (self.sound.playhead if playhead is None else playhead) - (time.monotonic() - self._began)
        undisturbed(abs(error) < 0.2, f"the sound is {error:+.2f} s from where it should be")

    def expect_heard_on(self, name, recorder):
        self.run_until(lambda: self.status.device == name)
        self.run(0.15)
        self.expect_on_time(heard_now(recorder))
        assert self.status.state is PLAYING
        undisturbed(self.longest_tick < 0.35, f"a tick was blocked for {self.longest_tick:.2f} s")

    def expect_silence(self):
        self.run_until(lambda: self.status.state is SILENT)
        assert self.status.reason
        assert self.status.device is None


def note_attempts():
    """Returns a list that gains the time and thread of each try at opening a device."""
    attempts, open_device = [], connection.open_device

    def noting(*arguments):
        attempts.append((time.monotonic(), threading.current_thread()))
        return open_device(*arguments)

    connection.open_device = noting
    return attempts


@live
def test_with_no_device_a_game_keeps_time_and_takes_one_that_appears(server):
    attempts, game = note_attempts(), Counting()
    assert list_devices() == []
    game.expect_silence()
    beep = game.audio.play("beep")
    game.run(1.2)
    assert [(event.sound, event.reason) for event in game.events] == [(beep, EndReason.FINISHED)]
    time.sleep(0.5)
    game.expect_on_time()
    hold_the_gil(0.6)
    game.run(0.15)
    game.expect_on_time()

    game.expect_heard_on("speakers", server.start().record())
    assert game.changes[-1] == (PLAYING, "speakers")
    assert game.status.reason is None
    times, threads = zip(*attempts, strict=True)
    assert len(times) >= 3
    assert min(later - earlier for earlier, later in itertools.pairwise(times)) >= 1
    assert threading.current_thread() not in threads


@live
def test_an_output_is_chosen_by_name_and_switched_while_playing(server):
    server.start().add_sink("headphones")
    speakers, headphones = server.record(), server.record("headphones")
    server.control("set-default-sink", "speakers")
    assert list_devices() == [DeviceInfo("speakers", True), DeviceInfo("headphones", False)]
    game = Counting("HEAD")
    game.expect_heard_on("headphones", headphones)
    assert not speakers.frames().any()

    game.audio.settings.device = None
    game.expect_heard_on("speakers", speakers)
    expect_unbroken(speakers.listen(0.1))
    assert not headphones.listen(0.1).any()
    assert game.changes == [(PLAYING, "speakers")]


@live
def test_switching_and_closing_do_not_click(server):
    server.start().add_sink("headphones")
    recorders, game = [server.record(), server.record("headphones")], Game("speakers")
    game.audio.clips.add("steady", np.full(RATE, 0.5), RATE)
    game.audio.play("steady", loop=True, fade_in=0.02)
    game.run(0.2)
    game.audio.settings.device = "headphones"
    game.run_until(lambda: game.changes)
    game.run(0.2)
    game.audio.close()
    for recorder in recorders:
        frames = recorder.frames(0, recorder.position + RATE // 10)
        assert frames.max() > 0.3
        assert not frames[-RATE // 50 :].any()
        undisturbed(not clicks(frames), "there is a click")


@live
def test_the_default_stands_in_while_a_named_output_is_absent(server):
    speakers, game = server.start().record(), Counting("headphones")
    server.control("set-default-sink", "speakers")
    game.expect_heard_on("speakers", speakers)
    assert "there is no output 'headphones'" in game.status.reason
    start = speakers.position
    game.run(1.2)
    expect_unbroken(speakers.frames(start))  # looking for it disturbs nothing
    assert game.changes == []

    server.add_sink("headphones")
    game.expect_heard_on("headphones", server.record("headphones"))
    assert game.status.reason is None
    server.remove_sink("headphones")
    game.expect_heard_on("speakers", speakers)
    assert "headphones" in game.status.reason
    assert game.changes == [(PLAYING, "headphones"), (SILENT, None), (PLAYING, "speakers")]


@live
def test_a_switch_that_fails_is_reported_and_the_sound_plays_on(server):
    server.start().add_sink("headphones")
    speakers, game = server.record(), Counting("speakers")
    server.control("suspend-sink", "headphones", "1")
    connection.WAKING_SECONDS = 0.5
    game.audio.settings.device = "headphones"
    game.run_until(lambda: game.changes)
    assert game.status == DeviceStatus(PLAYING, "speakers", "headphones is not taking sound")
    game.expect_heard_on("speakers", speakers)
    game.audio.settings.device = "speakers"
    game.run_until(lambda: game.status == DeviceStatus(PLAYING, "speakers"))


@live
def test_the_sound_and_the_status_follow_the_default(server):
    server.start().add_sink("headphones")
    speakers, headphones = server.record(), server.record("headphones")
    server.control("set-default-sink", "speakers")
    game = Counting()
    game.expect_heard_on("speakers", speakers)
    server.control("set-default-sink", "headphones")
    game.expect_heard_on("headphones", headphones)
    server.remove_sink("headphones")
    game.expect_heard_on("speakers", speakers)
    assert game.changes == [(PLAYING, "headphones"), (PLAYING, "speakers")]


@live
def test_the_last_sink_is_removed_and_another_added(server):
    recorder, game = server.start().record(), Counting()
    game.expect_heard_on("speakers", recorder)
    server.remove_sink("speakers")
    game.expect_silence()
    server.add_sink("headphones")
    game.expect_heard_on("headphones", server.record("headphones"))
    assert [change for change, _ in itertools.groupby(game.changes)] == [(SILENT, None), (PLAYING, "headphones")]


@live
@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_suspended_sink_is_silent_until_it_resumes(server, from_the_start):
    recorder = server.start().record()
    server.control("suspend-sink", "speakers", str(int(from_the_start)))
    game = Counting()
    game.run(0.3)
    server.control("suspend-sink", "speakers", "1")
    game.expect_silence()
    game.run(1.2)  # a suspended sink opens, and takes one buffer
    server.control("suspend-sink", "speakers", "0")
    game.expect_heard_on("speakers", recorder)
    assert game.changes == [(SILENT, None), (PLAYING, "speakers")]


@live
def test_a_hung_server_blocks_neither_ticks_nor_closing(server):
    recorder, game = server.start().record(), Counting()
    game.expect_heard_on("speakers", recorder)
    server.freeze()
    game.expect_silence()
    game.run(0.6)
    server.freeze(False)
    game.expect_heard_on("speakers", recorder)
    server.freeze()
    game.expect_silence()
    game.audio.close()
    assert game.status.state is DeviceState.CLOSED


@live
def test_a_server_killed_during_a_stall_comes_back_at_another_rate(server):
    recorder, game = server.start().record(), Counting()
    game.expect_heard_on("speakers", recorder)
    # ALSA would now answer, as it does on a desktop, and must not be given the card that the server wants back.
    (server.folder / "alsa.conf").write_text("pcm.!default { type null }\n")
    server.kill()
    hold_the_gil(0.8)
    game.expect_silence()
    game.run(0.3)
    recorder = server.start(44_100).record()
    game.expect_heard_on("speakers", recorder)
    assert [change for change, _ in itertools.groupby(game.changes)] == [(SILENT, None), (PLAYING, "speakers")]
    assert game.audio.output.sample_rate == RATE


@live
@pytest.mark.parametrize(("first_rate", "second_rate"), [(48_000, 44_100), (44_100, 96_000)])
def test_an_output_at_another_rate_keeps_pitch_and_level_through_a_stall(server, first_rate, second_rate):
    server.start(first_rate).add_sink("headphones", second_rate)
    recorder, game = server.record("headphones", second_rate), Game("speakers")
    game.audio.clips.add("tone", np.column_stack([tone(10_000, 1, first_rate)] * 2), first_rate)
    game.audio.play("tone", loop=True)
    game.audio.settings.device = "headphones"
    game.run_until(lambda: game.changes)
    game.run(0.15)
    start = recorder.position
    hold_the_gil(0.3)
    frames = recorder.frames(start)
    error_db = tone_error_db(frames, 10_000, second_rate)
    undisturbed(error_db < -75, f"the tone's error is {error_db:.0f} dB")
    assert pitch_hz(frames, second_rate) == pytest.approx(10_000, abs=0.05)
    assert level_db(frames) == pytest.approx(-9.03, abs=0.05)


@live
def test_a_process_that_was_suspended_has_not_lost_its_device(server):
    recorder, game = server.start().record(), Counting()
    game.expect_heard_on("speakers", recorder)
    with subprocess.Popen(["sh", "-c", f"sleep 0.8; kill -CONT {os.getpid()}"]):
        signal.raise_signal(signal.SIGSTOP)
    game.run(0.4)
    expect_unbroken(recorder.listen(0.1))
    assert game.changes == []
