"""Put names on a plot: as they were typed, and not on top of each other."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

INK, MUTED = "#1f2933", "#616e7c"
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
"""For any text that holds a user's name, in which `$` would start a formula."""

_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
_MARKER_PIXELS = 7


class Label(NamedTuple):
    text: str
    at: tuple[float, float]
    colour: str
    gap: float = 7
    """Points between the text and its place. With 0, it is centred there if there is room."""
    above: bool = False
    """Try above and below before the sides."""


def printable(name: str, longest: int = 28) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= longest else name[: longest - 1] + "…"


def place_labels(axes: Axes, labels: Iterable[Label], markers: Iterable[tuple[float, float]]) -> None:
    """Each takes the first free side of its place, or is left out. Call it once the axes' limits are final."""
    taken = [Bbox([pixel, pixel]).padded(_MARKER_PIXELS) for pixel in map(axes.transData.transform, markers)]
    halo, pixels_per_point = [withStroke(linewidth=2.5, foreground="white")], axes.figure.dpi / 72
    for label in labels:
        text = axes.annotate(label.text, label.at, (0, 0), textcoords="offset points", annotation_clip=False)
        text.set(ha="center", va="center", size=8.5, color=label.colour, path_effects=halo, zorder=10, **VERBATIM)
        box, gap = text.get_window_extent(), (label.gap or 9) * pixels_per_point
        for across, up in [(0, 0)] * (not label.gap) + [(0, 1), (0, -1)] * label.above + _SIDES:
            x, y = across * (gap + box.width / 2), up * (gap + box.height / 2)
            moved = box.translated(x, y)
            inside = axes.bbox.contains(moved.x0, moved.y0) and axes.bbox.contains(moved.x1, moved.y1)
            if inside and not moved.count_overlaps(taken):
                text.xyann = x / pixels_per_point, y / pixels_per_point
                taken.append(moved.padded(2))
                break
        else:
            text.remove()
