"""Draw a scene's map beside its sound."""

from pathlib import Path

import matplotlib.pyplot as plt

from audio_ecs.systems.audio_system import AudioSystem


def plot_scene(audio: AudioSystem, seconds: float, out: Path, title: str) -> None:
    plt.plot(audio.render(seconds))
    plt.title(title)
    plt.savefig(out)
