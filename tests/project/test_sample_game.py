"""Play the sample game once, with real keys on a private display, and measure what a real sound server records."""

import json
import queue
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from kit import pulse
from test_samples import (
    PATIENCE_SECONDS,
    RATE,
    SAMPLES,
    band,
    band_db,
    environment,
    needs,
    needs_display,
    needs_server,
    private_display,
)

from audio_ecs.testing import level_db, pan, pitch_hz

pytestmark = [needs("pygame"), needs_server, needs_display]
pytestmark.append(pytest.mark.skipif(not shutil.which("xdotool"), reason="needs xdotool"))

SLIDERS = ["master", "music", "sfx", "ambient"]
BUZZ_HZ = 300
SILENT_DB = -90


class Player:
    """Goes by the game's messages and by the recording, so a slow machine only makes it take longer."""

    def __init__(self, game, display, recorder):
        self.display, self.recorder, self._messages = display, recorder, queue.Queue()
        threading.Thread(target=self._read, args=[game.stdout], daemon=True).start()

    def _read(self, lines):
        for line in lines:
            self._messages.put(line)
        self._messages.put(None)

    def keys(self, action, *arguments):
        subprocess.run(["xdotool", action, *arguments], env=environment(DISPLAY=self.display), check=True, timeout=30)

    def told(self, words):
        """Waits for a message, and returns the position of the recording."""
        while (message := self._messages.get(timeout=PATIENCE_SECONDS)) is not None:
            if words in message:
                return self.recorder.position
        raise AssertionError(f"the game ended before it said {words!r}")

    def press(self, key, reply):
        self.keys("key", key)
        self.told(reply)

    def listen(self, seconds, after=0.4):
        return self.recorder.listen(after + seconds)[round(after * RATE) :]

    def wait_to_hear(self, what, condition, seconds=0.1):
        """Goes through the recording without gaps, and returns the first stretch that meets the condition."""
        start, size = self.recorder.position, round(seconds * RATE)
        for position in range(start, start + PATIENCE_SECONDS * RATE // 2, size):
            if condition(frames := self.recorder.frames(position, position + size)):
                return frames
        raise AssertionError(f"never heard {what}")

    def slide(self, bus, steps):
        row, key = SLIDERS.index(bus), "Right" if steps > 0 else "Left"
        self.keys("key", "--delay", "4", *["Down"] * row, *[key] * abs(steps), *["Up"] * row)


@contextmanager
def playing(saves):
    command = [sys.executable, "-B", SAMPLES / "honey_cave" / "main.py", "--saves", saves]
    with pulse.PulseServer() as server, private_display() as display:
        recorder, variables = server.start().record(), environment(DISPLAY=display, SDL_VIDEODRIVER="x11")
        with subprocess.Popen(command, env=variables, cwd=saves, stdout=subprocess.PIPE, text=True) as game:
            try:
                player = Player(game, display, recorder)
                player.told("Steal the honey")
                player.keys("mousemove", "400", "300")  # with no window manager, keys go to what is under the pointer
                yield player
                player.keys("key", "q")
                assert game.wait(PATIENCE_SECONDS) == 0
            finally:
                game.kill()


def buzz_shift(frames):
    return pitch_hz(band(frames, 0.8 * BUZZ_HZ, 1.25 * BUZZ_HZ)) / BUZZ_HZ


def bass_db(frames):
    return band_db(frames, 30, 80)


def generator_db(frames):
    """Its 110 Hz, in short stretches and a wide band, so that buffers dropped under load don't smear it."""
    return np.percentile([band_db(stretch, 80, 140) for stretch in np.array_split(frames, 12)], 75)


def play_through(player):
    heard = {}
    player.wait_to_hear("the game start", lambda frames: level_db(frames) > -60)
    player.keys("key", "F3")  # the overlay reads the engine in every state that follows
    player.press("Escape", "Paused")
    heard["calm music"] = player.listen(0.6)

    # The sliders take away what would mask each next measurement.
    player.slide("music", -10)
    player.press("Escape", "Resumed")
    heard["door shut"] = player.listen(0.6)
    player.press("e", "The door is open")
    heard["door open"] = player.listen(0.6, after=0.6)
    player.press("F5", "Saved")
    player.press("e", "The door is shut")
    player.press("Escape", "Paused")
    player.slide("ambient", -10)
    player.press("Escape", "Resumed")
    player.wait_to_hear("silence with the sliders down", lambda frames: level_db(frames) < SILENT_DB, 0.3)

    start = player.recorder.position
    player.keys("keydown", "Right")
    marks = [start, player.told("On wood"), player.told("On stone"), player.told("The wasps wake")]
    player.keys("keyup", "Right")
    for surface, start, end in zip(("grass", "wood", "stone"), marks, marks[1:], strict=False):
        heard[surface] = player.recorder.frames((2 * start + end) // 3, end)

    def buzzing(frames):
        return band_db(frames, 0.8 * BUZZ_HZ, 1.25 * BUZZ_HZ) > -45

    heard["wasp coming"] = player.wait_to_hear("a wasp come", lambda f: buzzing(f) and buzz_shift(f) > 1.04)
    heard["wasp going"] = player.wait_to_hear("a wasp go", lambda f: buzzing(f) and buzz_shift(f) < 0.96)

    player.press("Escape", "Paused")
    heard["paused in the cave"] = player.listen(0.8)
    player.slide("ambient", 10)
    player.slide("music", 10)
    heard["combat music"] = player.wait_to_hear("combat music", lambda frames: bass_db(frames) > -45, 0.5)
    player.slide("music", -5)
    player.press("Escape", "Resumed")
    player.press("F9", "Loaded")
    heard["loaded"] = player.listen(0.6, after=0.6)
    return heard


@pytest.fixture(scope="module")
def saves(tmp_path_factory):
    return tmp_path_factory.mktemp("saves")


@pytest.fixture(scope="module")
def heard(saves):
    with playing(saves) as player:
        return play_through(player)


def test_the_campfire_crackles_on_the_left_and_stops_for_the_pause(heard):
    assert band_db(heard["door shut"], 4000, 9000) > -55
    assert pan(band(heard["door shut"], 4000, 9000)) < -0.25
    assert band_db(heard["calm music"], 4000, 9000) < band_db(heard["door shut"], 4000, 9000) - 15


def test_the_door_muffles_the_generator(heard):
    assert 6 < generator_db(heard["door open"]) - generator_db(heard["door shut"]) < 15  # 10.5 by its transmission


def test_each_surface_has_its_own_steps(heard):
    bands = {"grass": (3000, 8000), "wood": (150, 250), "stone": (900, 1800)}
    for surface in bands:
        assert level_db(heard[surface]) > -45
        assert max(bands, key=lambda name: band_db(heard[surface], *bands[name])) == surface


def test_the_cave_rings_between_steps_and_the_bridge_does_not(heard):
    def between_steps_db(frames):
        stretches = frames[: len(frames) // 960 * 960].reshape(-1, 960, 2)
        return np.percentile([level_db(stretch) for stretch in stretches], 20)

    in_the_cave = heard["stone"][len(heard["stone"]) // 3 :]
    assert between_steps_db(in_the_cave) > max(between_steps_db(heard["wood"]) + 15, -60)


def test_a_wasp_falls_in_pitch_as_it_passes(heard):
    assert 1.04 < buzz_shift(heard["wasp coming"]) < 1.2
    assert 0.85 < buzz_shift(heard["wasp going"]) < 0.96


def test_the_pause_leaves_only_the_dying_reverb(heard):
    first, last = map(level_db, np.array_split(heard["paused in the cave"], 2))
    assert SILENT_DB < last < first - 4


def test_the_fight_changes_the_music(heard):
    assert level_db(heard["calm music"]) > -45
    assert bass_db(heard["combat music"]) > bass_db(heard["calm music"]) + 15


def test_loading_brings_back_the_fire_the_open_door_and_the_calm(heard):
    loaded = heard["loaded"]
    assert pan(band(loaded, 4000, 9000)) == pytest.approx(pan(band(heard["door open"], 4000, 9000)), abs=0.05)
    assert generator_db(loaded) > generator_db(heard["door shut"]) + 6
    assert bass_db(loaded) < bass_db(heard["combat music"]) - 15


def test_the_sliders_are_saved_apart_from_the_game(heard, saves):
    volumes = json.loads((saves / "preferences.json").read_text())["volumes"]
    assert [volumes[bus] for bus in SLIDERS] == [1, 0.5, 1, 1]
    assert "user_volume" not in (saves / "quick_save.json").read_text()
