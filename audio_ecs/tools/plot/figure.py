"""Draw a scene's map beside its sound."""

import textwrap
import warnings
from collections import Counter
from pathlib import Path

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from audio_ecs.errors import AudioError, AudioValueError
from audio_ecs.output.offline import OfflineOutput
from audio_ecs.systems.audio_system import AudioSystem
from audio_ecs.tools.plot.map import draw_map
from audio_ecs.tools.plot.sound import draw_sound, record
from audio_ecs.tools.plot.survey import survey
from audio_ecs.tools.plot.text import INK, MUTED, VERBATIM, printable

_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".svg", ".pdf")
_SHORTEST, _LONGEST = 0.01, 3600
_INCHES, _DPI = (14, 7.6), 110
_LISTED = 4
_NOTE_WIDTH = 200


def plot_scene(audio: AudioSystem, seconds: float, out: Path, title: str) -> None:
    """Write the picture of `draw_scene`, in the format that the file's suffix names."""
    if out.suffix.lower() not in _SUFFIXES:
        raise AudioValueError(f"{out} is no kind of image: end its name with one of {', '.join(_SUFFIXES)}")
    if not out.parent.is_dir():  # said now, and not after a long render
        raise AudioValueError(f"{out} can't be written: there is no folder {out.parent}")
    with warnings.catch_warnings():
        # A letter that the font lacks shows as a box, which says as much as a warning for each.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw_scene(audio, seconds, title).savefig(out, dpi=_DPI)


def draw_scene(audio: AudioSystem, seconds: float, title: str) -> Figure:
    """The current world as it stands, and its next `seconds` of sound, which this renders."""
    if not isinstance(audio.output, OfflineOutput):
        raise AudioError("a plot needs AudioSystem(OfflineOutput())")
    if not _SHORTEST <= seconds <= _LONGEST:
        raise AudioValueError(f"a plot shows from {_SHORTEST} to {_LONGEST} seconds (got {seconds:g})")
    layout = survey(audio)  # first, as sounds that end may take their entities with them
    recording = record(audio, seconds)

    figure = Figure(_INCHES, _DPI)
    FigureCanvasAgg(figure)
    chart = figure.add_axes((0.052, 0.175, 0.455, 0.72), label="map")
    heights = {"left": (0.775, 0.12), "right": (0.645, 0.12), "spectrogram": (0.335, 0.295), "voices": (0.175, 0.145)}
    panels = [figure.add_axes((0.565, bottom, 0.375, height), label=name) for name, (bottom, height) in heights.items()]
    scale = figure.add_axes((0.946, 0.335, 0.007, 0.295), label="scale")
    for axes in figure.axes:
        axes.tick_params(labelsize=8.5, length=2.5, color=MUTED, labelcolor=MUTED)
        axes.spines[:].set_color("#c4c9d0")
    off_the_map = draw_map(chart, layout)
    draw_sound(panels, scale, recording)

    figure.text(0.052, 0.945, printable(title, 100), size=15, weight="bold", color=INK, **VERBATIM)
    notes = {**layout.notes, "Off the map": off_the_map}
    text = "      ".join(f"{heading}: {_summary(names)}" for heading, names in notes.items() if names)
    text = textwrap.fill(text, _NOTE_WIDTH, max_lines=2)
    figure.text(0.052, 0.05, text, size=8.5, color=INK, va="top", gid="notes", **VERBATIM)
    return figure


def _summary(names: list[str]) -> str:
    commonest = Counter(names).most_common(_LISTED)
    listed = ", ".join(printable(name, 48) + f" ({count:,})" * (count > 1) for name, count in commonest)
    others = len(names) - sum(count for _, count in commonest)
    return listed + f" and {others:,} more" * bool(others)
