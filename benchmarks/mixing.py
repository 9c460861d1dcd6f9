"""A tick and its mixing, beside OpenAL Soft and a processor that updates its sources."""

import sys
from pathlib import Path

from harness import alternate, report_faster
from worlds import Ours, Peer, Scene

KEMAR = Path("/usr/share/libmysofa/MIT_KEMAR_normal_pinna.sofa")

CASES = [
    ("32 pitched, moving voices", Scene(32), 1),
    ("256 pitched, moving voices", Scene(256), 2),
    ("1,024 pitched, moving voices", Scene(1024), 2),
    ("256 voices, 44.1 kHz clips at pitch 1", Scene(256, pitched=False, clip_rate=44_100), 2),
    ("1,024 voices, 44.1 kHz clips at pitch 1", Scene(1024, pitched=False, clip_rate=44_100), 2),
    ("256 stereo voices, 44.1 kHz clips at pitch 1", Scene(256, pitched=False, clip_rate=44_100, channels=2), 2),
    ("256 filtered voices", Scene(256, filtered=True), 2),
    ("256 voices with a reverb send", Scene(256, reverb=True), 2),
    ("256 HRTF voices, built-in head", Scene(256, hrtf=True), 2),
    *([("256 HRTF voices, MIT KEMAR", Scene(256, hrtf=str(KEMAR)), 2)] if KEMAR.exists() else []),
    ("10,000 emitters, 64 voices (peer: processor alone)", Scene(10_000, voices=64, moving=0.1, radius=500), 3),
    ("The same, spawning and deleting", Scene(10_000, voices=64, moving=0.1, radius=500, spawns=10), 2),
]


def main(only: str = "") -> None:
    for name, scene, target in CASES:
        if only in name:
            ours, peer = Ours(scene), Peer(scene)
            report_faster(name, *alternate(ours.step, peer.step, steps_a_round=60), target)
            ours.close()
            peer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
