"""`audio.play`, beside creating, placing and starting an OpenAL source."""

import time

import esper
import numpy as np
from harness import alternate, report_value, report_within, timed
from openal import OpenAL

from audio_ecs import AudioListener, AudioSystem, Cue, OfflineOutput, Transform

BURST = 20
SAMPLES = np.random.default_rng(0).normal(0, 0.01, 4800)


def main() -> None:
    audio = AudioSystem(OfflineOutput())
    listener = esper.create_entity(Transform(), AudioListener())
    for name in ("a", "b", "c"):
        audio.clips.add(name, SAMPLES, 48_000)
    audio.cues.add("cue", Cue(["a", "b", "c"], volume=(0.8, 1), pitch=(0.9, 1.1)))
    first = timed(lambda: audio.play("a"))
    report_value("The first `audio.play` of a loaded clip", f"{first * 1e6:.0f} µs", first < 1e-3, "under 1 ms")

    with OpenAL() as openal:
        buffer = openal.buffer(SAMPLES)

        def peer() -> float:
            sources, start = [], time.perf_counter()
            for _ in range(BURST):
                source = openal.context.gen_source()
                source.buffer, source.position = buffer, (1.0, 2.0, 3.0)
                source.play()
                sources.append(source)
            seconds = time.perf_counter() - start
            assert openal.render(6000).any()
            for source in sources:
                openal.delete(source)
            return seconds / BURST

        for name, clip, place, target in (
            ("`audio.play` at a position", "a", (1.0, 2.0, 3.0), 4),
            ("`audio.play` of a cue at a position", "cue", (1.0, 2.0, 3.0), 6),
            ("`audio.play`, unpositioned and published at once", "a", None, 10),
        ):

            def ours(clip=clip, place=place) -> float:
                start = time.perf_counter()
                for _ in range(BURST):
                    audio.play(clip, at=place)
                seconds = time.perf_counter() - start
                assert audio.render(0.125).any()
                return seconds / BURST

            report_within(name, *alternate(ours, peer, steps_a_round=4, rounds=50), target)
    esper.delete_entity(listener, immediate=True)


if __name__ == "__main__":
    main()
