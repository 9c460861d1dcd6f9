"""Play for a long time with constant spawning, music and streams. Memory, the clock and the voices must hold.

`python benchmarks/soak.py HOURS MINUTES` sets the game time offline and the real time live. 0 leaves one out.
"""

import math
import random
import sys
import tempfile
import time
import wave
from collections import deque
from pathlib import Path

import esper
import numpy as np
from harness import resident_mb

import audio_ecs as a

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from kit import pulse

RATE = 48_000
OFFLINE_TICK = 1 / 15
METRONOME_SECONDS = 7
READINGS = 40
MOST_GROWTH_MB = 5
MOST_DRIFT_MS = 1


def write_tracks(folder: Path) -> None:
    """At 44.1 kHz, so that they are converted as they stream."""
    for name, seconds in (("day", 47), ("night", 31), ("wind", 23), ("metronome", METRONOME_SECONDS)):
        samples = 2000 * np.sin(np.arange(seconds * 44_100) * seconds / 500)
        with wave.open(str(folder / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 44_100, 0, "NONE", ""))
            file.writeframes(samples.astype("<i2").tobytes())


class Game:
    """Each second it spawns and deletes emitters and fires shots. Less often it changes music, or saves."""

    def __init__(self, audio: a.AudioSystem) -> None:
        self.audio, self._random = audio, random.Random(0)
        self.started = self.ended = 0
        self._seconds, self._emitters = 0, deque[int]()
        for name in ("day", "night", "wind", "metronome"):
            audio.clips.load(f"{name}.wav", stream=True)
        audio.cues.add("shot", a.Cue(["gunshot", "reload"], pitch=(0.9, 1.1), max_instances=4))
        audio.music.add("fight", a.Track("night.wav", bpm=140))
        audio.music.add("radio", a.Playlist(["day.wav", "night.wav"], mode="shuffle", crossfade=1))
        self._music, self._walker = a.MusicState("radio", sync="bar"), a.Transform()
        self._player = esper.create_entity(self._walker, a.AudioListener(), a.Footsteps(), self._music)
        self._began = audio.time + 0.1
        self._metronome = audio.play("metronome.wav", loop=True, priority=255, start_at=self._began)

    def tick(self, now: float, dt: float) -> None:
        self._walker.position = 10 * math.cos(now / 5), 0, 10 * math.sin(now / 5)
        while self._seconds < now:
            self._seconds += 1
            self._act(self._seconds)
        esper.process(dt)
        for event in self.audio.events:
            self.ended += isinstance(event, a.SoundEnded) and event.sound.bus == "voice"

    def _act(self, second: int) -> None:
        def somewhere() -> tuple[float, float, float]:
            return self._random.uniform(-60, 60), 0, self._random.uniform(-60, 60)

        loop = a.AudioSource("wind.wav" if second % 20 == 0 else "noise", loop=True, bus="voice", fade_out=0.3)
        self._emitters.append(esper.create_entity(a.Transform(somewhere()), loop))
        if len(self._emitters) > 6:
            esper.delete_entity(self._emitters.popleft())
        esper.create_entity(a.Transform(somewhere()), a.AudioSource("pickup", bus="voice", on_finish="delete_entity"))
        self.audio.play("shot", at=somewhere(), bus="voice")
        self.audio.play("beep", follow=self._player, bus="voice")
        self.started += 4
        if second % 100 == 0:
            self._music.track = "fight" if second % 300 == 0 else "radio"
            self.audio.music.stinger("explosion")
            a.scene_to_data(self.audio)

    def loop_drift(self) -> float:
        """Seconds between a streamed loop's playhead and where the audio clock says that it should be."""
        while True:  # live, the mixer may move on between the two readings
            now, playhead = self.audio.time, self._metronome.playhead
            if now == self.audio.time:
                return math.remainder(playhead - (now - self._began), METRONOME_SECONDS)

    def clear(self) -> None:
        """Remove everything, and let the fades run out."""
        self.tick(self._seconds, 0.0)
        esper.clear_database()
        esper.create_entity(a.Transform(), a.AudioListener())
        self._metronome.stop()
        until = self.audio.time + 4
        while self.audio.time < until:
            self.tick(self._seconds, 0.1)
            time.sleep(0.01)


def memory() -> tuple[float, int]:
    """Resident megabytes, and Python's allocated blocks."""
    return resident_mb(), sys.getallocatedblocks()


def report(name: str, figure: str, detail: str, target: str, met: bool) -> None:
    print(f"| {name} | {figure} | | {detail} | {target}{'' if met else ': MISSED'} |", flush=True)


def report_ending(name: str, game: Game, readings: list[tuple[float, int]]) -> None:
    # The first quarter warms up. Medians leave out the streams' pages, which come and go.
    _, early, _, late = (np.median(part, axis=0) for part in np.array_split(np.array(readings), 4))
    growth, blocks = late - early
    figure, detail = f"{early[0]:.1f} MB, then {late[0]:.1f} MB", f"{growth:+.1f} MB, {blocks:+.0f} Python blocks"
    report(f"{name}: memory", figure, detail, f"at most +{MOST_GROWTH_MB} MB", growth <= MOST_GROWTH_MB)
    drift = 1000 * game.loop_drift()
    target = f"within {MOST_DRIFT_MS} ms"
    report(f"{name}: a streamed loop against the clock", f"{drift:+.4f} ms", "", target, abs(drift) < MOST_DRIFT_MS)
    game.clear()
    stats = game.audio.stats
    leaked = stats.total_voices + int(game.audio.engine.renderer.voices.memory["active"].sum())
    detail = f"{game.ended:,} end events for {game.started:,} sounds, {stats.underruns} underruns"
    report(f"{name}: voices", f"{leaked} leaked", detail, "none", not leaked and game.ended == game.started)


def offline(folder: Path, hours: float) -> None:
    name, output, jitter = f"{hours:g} h offline", a.OfflineOutput(RATE), random.Random(1)
    with a.AudioSystem(output, max_voices=12, assets=folder) as audio:
        esper.add_processor(audio)
        game, readings, frames, microseconds = Game(audio), [], 0, 0
        for reading in range(1, READINGS + 1):
            while microseconds < hours * 3600e6 * reading / READINGS:
                step = round(jitter.uniform(0.5, 1.5) * OFFLINE_TICK * 1e6)  # whole, so that the sum is exact
                microseconds += step
                game.tick(microseconds / 1e6, step / 1e6)
                frames += len(output.take())
            readings.append(memory())
        drift = frames - microseconds * RATE / 1e6
        report(f"{name}: frames against game time", f"{drift:+.2f} frames", "", "within 1 frame", abs(drift) <= 1)
        report_ending(name, game, readings)
    esper.remove_processor(a.AudioSystem)


def live(folder: Path, minutes: float) -> None:
    name = f"{minutes:g} min live"
    with pulse.PulseServer() as server:
        server.start(RATE)
        with a.AudioSystem(max_voices=12, assets=folder) as audio:
            esper.add_processor(audio)
            audio.wait_until_ready()
            game, readings, leads, start = Game(audio), [], [], time.perf_counter()
            for reading in range(1, READINGS + 1):
                lead = []
                while (now := time.perf_counter() - start) < minutes * 60 * reading / READINGS:
                    lead.append(audio.time - now)
                    game.tick(now, 1 / 60)
                    time.sleep(1 / 60)
                readings.append(memory())
                leads.append(np.array(lead))
            # The server's sink keeps the system's time, so the two clocks should stay a buffer apart.
            _, early, _, late = map(np.median, np.array_split(np.concatenate(leads), 4))
            drift, period = 1000 * (late - early), audio.output.period_ms
            target = f"within a period, {period} ms"
            report(f"{name}: the clock against the system's", f"{drift:+.1f} ms", "", target, abs(drift) <= period)
            report_ending(name, game, readings)
    esper.remove_processor(a.AudioSystem)


def main(hours: float = 8, minutes: float = 5) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_tracks(Path(folder))
        if hours:
            offline(Path(folder), hours)
        if minutes and pulse.AVAILABLE:
            live(Path(folder), minutes)
        elif minutes:
            print(f"| Live soak | not measured: {pulse.WHY_UNAVAILABLE} | | | |")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
