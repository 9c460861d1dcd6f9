"""Our reverb's tail beside that of OpenAL Soft's EFX reverb, at the same settings.

Usage: python benchmarks/reverb_quality.py [spectrograms.png]
"""

import sys
from pathlib import Path

import numpy as np
from openal import OpenAL

from audio_ecs.components.reverb import PRESETS, ReverbParameters

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from kit import reverb_driver
from kit import reverb_measures as measures

RATE = 48_000


def efx_response(room: ReverbParameters, seconds: float) -> np.ndarray:
    with OpenAL(1, sample_rate=RATE) as peer:
        slot = peer.reverb(
            gain=1,
            gainhf=room.brightness,
            decay_time=room.decay_time,
            decay_hfratio=max(0.1, 1 - room.damping),
            reflections_gain=room.early_level,
            reflections_delay=room.early_delay,
            late_reverb_gain=room.late_level,
            late_reverb_delay=room.late_delay,
            density=room.density,
            diffusion=room.diffusion,
        )
        lead_in = RATE // 2  # OpenAL fades its gains in
        click = peer.buffer(np.eye(1, 2 * lead_in, lead_in)[0], RATE)
        source = peer.play(click, position=(0, 0, -1), direct_filter=peer.low_pass(0, gain=0))
        peer.send(source, slot)
        return peer.render(lead_in + int(seconds * RATE))[lead_in:]


def figures(response: np.ndarray, room: ReverbParameters) -> list[float]:
    late = response[int((room.early_delay + room.late_delay) * RATE) :]
    tail = late[RATE // 10 : RATE // 10 + int(room.decay_time / 2 * RATE)]
    return [
        measures.decay_time(response, RATE),
        measures.echo_density(late[: RATE // 10], RATE),
        measures.echo_density(tail, RATE),
        measures.spectral_flatness(tail, RATE),
        measures.channel_correlation(tail, RATE),
    ]


def plot(responses: dict[str, tuple[np.ndarray, np.ndarray]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 2.2 * len(responses)), layout="constrained")
    for row, (name, pair) in zip(figure.subplots(len(responses), 2), responses.items(), strict=True):
        for axes, maker, response in zip(row, ("audio_ecs", "OpenAL Soft"), pair, strict=True):
            left = response[:, 0] / np.linalg.norm(response[:, 0])
            with np.errstate(divide="ignore"):
                axes.specgram(left, NFFT=1024, Fs=RATE, noverlap=768, vmin=-150, vmax=-75, cmap="magma")
            axes.set(title=f"{name}: {maker}", ylim=(0, 10_000))
    figure.savefig(path, dpi=80)


def main() -> None:
    print("Each pair is ours / OpenAL Soft's. The tail runs from 0.1 s after its onset, for half the decay time.")
    print("Gaussian noise has an echo density of 1, a flatness of 0.56 and a correlation near 0.")
    columns = ("RT60", "early density", "tail density", "flatness", "correlation")
    print(f"{'preset':12}{'decay':>6}", *(f"{column:>14}" for column in columns))
    responses = {}
    for name, room in PRESETS.items():
        if room.wet:
            seconds = room.decay_time + 0.4
            ours = reverb_driver.impulse_response(reverb_driver.room(name), seconds, RATE)
            theirs = efx_response(room, seconds)
            responses[name] = ours, theirs
            pairs = zip(figures(ours, room), figures(theirs, room), strict=True)
            print(f"{name:12}{room.decay_time:6.2f}", *(f"{a:7.2f} / {b:4.2f}" for a, b in pairs))
    if len(sys.argv) > 1:
        plot(responses, sys.argv[1])


if __name__ == "__main__":
    main()
