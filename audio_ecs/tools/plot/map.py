"""Draw the map of a scene, with its names and its key."""

import heapq
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from audio_ecs.components.spaces import SideView, Space2D
from audio_ecs.tools.plot.outlines import Array, circle, outlines, wedge
from audio_ecs.tools.plot.survey import Box, Emitter, Layout, Point
from audio_ecs.tools.plot.text import INK, MUTED, VERBATIM, Label, place_labels, printable

T = TypeVar("T", Box, Emitter)

_BUS_COLOURS = ("#d9480f", "#1c6fd1", "#2b8a3e", "#c2255c", "#a87900", "#0c8599")
_ZONE_COLOUR = "#7950c8"
_WALL_SHADES = LinearSegmentedColormap.from_list("transmission", ["#252c35", "#eef0f3"])
_DASHES, _DOTS = (0, (5, 4)), (0, (1, 2))
_CROWD = 24  # beyond this many of a kind, only those nearest a listener get names and ranges
_FEW = 6
_STRAY = 8  # times further out than most things
_VAST = 1e4  # metres; a box or a zone this big is a backdrop, and isn't fitted in
_RASTER_FROM = 2000  # shapes, at which a vector file gets slow to open


def draw_map(axes: Axes, layout: Layout) -> list[str]:
    """Returns the names of the sources that are too far out to show."""
    chart = _Map(axes, layout)
    chart.draw_listeners()
    chart.draw_sources()
    chart.draw_zones()
    chart.draw_walls()
    chart.finish()
    return [emitter.name for emitter in chart.strays]


class _Map:
    def __init__(self, axes: Axes, layout: Layout) -> None:
        self.axes, self.layout, self.plane = axes, layout, layout.plane
        self.labels: list[Label] = []
        self.marks: list[Point] = []  # that labels must not cover
        self.key: dict[str, Artist] = {}
        self.ears = [listener.at for listener in layout.listeners[:_CROWD]]
        self.ear_heights = [listener.height for listener in layout.listeners[:_CROWD]] or [0.0]
        self.views = self._views()
        scenery = self._scenery()
        self.emitters, self.strays = self._part_strays(scenery)
        self.featured = self._nearest(self.emitters)
        self.low, self.high = self._frame(scenery)
        self.span = float(min(self.high - self.low))
        self.longest = 100 * self.span  # the rasteriser overflows on shapes far larger than the picture

    def _views(self) -> list[Array]:
        if not isinstance(space := self.plane.space, Space2D):
            return []
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * (space.view.x / 2, space.view.y / 2)
        views = []
        for listener in self.layout.listeners:
            x, y = listener.right
            views.append(listener.at + corners @ np.array([(x, y), (-y, x)]))
        return views

    def _in_the_way(self, box: Box) -> bool:
        """Floors and roofs aren't, and would hide the rest if they were filled."""
        return any(box.bottom <= height <= box.top for height in self.ear_heights)

    def _scenery(self) -> Array:
        """The points that must be in the picture, apart from sources."""
        vast, zones = _VAST * self.plane.space.units_per_metre, self.layout.zones
        walls = [box for box, _ in self.layout.walls]
        points = [np.reshape([listener.at for listener in self.layout.listeners], (-1, 2)), *self.views]
        for shapes in (
            outlines([box for box in walls if self._in_the_way(box)] or walls, vast),
            outlines([box for box, _ in zones], vast, [zone.outer_radius for _, zone in zones], steps=7),
        ):
            points.append(shapes[np.ptp(shapes, axis=1).max(axis=1) < vast].reshape(-1, 2))
        return np.vstack(points)

    def _part_strays(self, scenery: Array) -> tuple[list[Emitter], list[Emitter]]:
        """One far source must not shrink all else to a dot."""
        emitters = self.layout.emitters
        if len(emitters) < 2:
            return emitters, []
        places = np.array([emitter.at for emitter in emitters])
        middle = np.median(self.ears or places, axis=0)
        out = np.hypot(*(places - middle).T)
        usual = max(np.quantile(out, 0.75, method="lower"), np.abs(scenery - middle).max(initial=0))
        limit = _STRAY * max(usual, 5 * self.plane.space.units_per_metre)
        pairs = list(zip(emitters, out.tolist(), strict=True))
        return [e for e, away in pairs if away <= limit], [e for e, away in pairs if away > limit]

    def _nearest(self, things: list[T]) -> list[T]:
        if len(things) <= _CROWD:
            return things
        return heapq.nsmallest(_FEW, things, lambda t: min(math.dist(t.at, at) for at in self.ears or [(0, 0)]))

    def _frame(self, scenery: Array) -> tuple[Array, Array]:
        points = np.vstack([scenery, np.reshape([emitter.at for emitter in self.emitters], (-1, 2))])
        points = points if len(points) else np.zeros((1, 2))
        low, high = points.min(axis=0), points.max(axis=0)
        size = max(*(high - low), 4 * self.plane.space.units_per_metre, 1e-6 * np.abs(points).max())
        for emitter in self.featured:  # ranges are fitted in where that costs little
            for radius, most in ((emitter.near, size), (emitter.far, size / 4)):
                if radius < most:
                    low = np.minimum(low, np.subtract(emitter.at, radius))
                    high = np.maximum(high, np.add(emitter.at, radius))
        shape = np.array(self.axes.bbox.size) / max(self.axes.bbox.size)
        half = 0.55 * max(*((high - low) / shape), size) * shape
        return (low + high) / 2 - half, (low + high) / 2 + half

    def _fill(self, name: str, shapes: Sequence[Array] | Array, **style: Any) -> None:
        polygons = PolyCollection(shapes, gid=name, rasterized=len(shapes) > _RASTER_FROM, **style)  # type: ignore[arg-type]
        self.axes.add_collection(polygons, autolim=False)

    def _stroke(self, name: str, lines: Sequence[Array], **style: Any) -> None:
        self.axes.add_collection(LineCollection(lines, gid=name, **style), autolim=False)

    def _height_note(self, height: float) -> str:
        rise = height - self.ear_heights[0]
        worth_saying = abs(rise) >= self.plane.space.units_per_metre
        return f" {'↑' if rise > 0 else '↓'}{abs(rise):.3g} {self.plane.unit}" if worth_saying else ""

    def draw_listeners(self) -> None:
        listeners = self.layout.listeners
        if not listeners:
            return
        x, y = np.transpose([listener.at for listener in listeners])
        self.axes.scatter(x, y, 110, INK, edgecolors="white", linewidths=1.3, zorder=8, gid="listeners")
        self.key["listener"] = Line2D([], [], marker="o", markersize=8, color=INK, linestyle="")
        for listener in listeners[:_CROWD]:
            self.labels.append(
                Label(printable(listener.name) + self._height_note(listener.height), listener.at, INK, 9)
            )
            if (level := math.hypot(*listener.heading)) > 1e-3:
                along = np.multiply(listener.heading, 0.07 * self.span / level)
                style: dict[str, Any] = {
                    "width": 0.004 * self.span,
                    "head_width": 0.02 * self.span,
                    "color": INK,
                    "linewidth": 0,
                }
                self.marks.append(tuple(listener.at + 0.8 * along))
                self.axes.arrow(*listener.at, *along, length_includes_head=True, zorder=7, gid="heading", **style)
        if self.views:
            self._stroke("views", self.views, colors=INK, linewidths=0.9, linestyles="-.", zorder=4)
            self.key["view"] = Line2D([], [], color=INK, linewidth=0.9, linestyle="-.")

    def draw_sources(self) -> None:
        if not self.emitters:
            return
        buses = [bus for bus, _ in Counter(emitter.bus for emitter in self.emitters).most_common()]
        colours = dict.fromkeys(buses, MUTED) | dict(zip(buses, _BUS_COLOURS, strict=False))
        for bus in buses[: len(_BUS_COLOURS)]:
            self.key[f"source on {printable(bus, 14)}"] = Line2D([], [], marker="o", color=colours[bus], linestyle="")
        if not all(emitter.playing for emitter in self.emitters):
            self.key["not playing"] = Line2D([], [], marker="o", color=MUTED, markerfacecolor="white", linestyle="")
        rgba = {bus: to_rgba(colour) for bus, colour in colours.items()}
        edges = [rgba[emitter.bus] for emitter in self.emitters]
        faces = [rgba[emitter.bus] if emitter.playing else (1, 1, 1, 1) for emitter in self.emitters]
        x, y = np.transpose([emitter.at for emitter in self.emitters])
        size = min(max(2000 / len(x), 1.5), 36)
        dots = self.axes.scatter(x, y, size, faces, edgecolors=edges, linewidths=size**0.5 / 5, zorder=6, gid="sources")
        if len(x) > _RASTER_FROM:
            dots.set(rasterized=True, alpha=0.3)  # pale, so that names and ranges still show
        self._draw_ranges(colours)
        self._draw_cones(colours)

    def _draw_ranges(self, colours: dict[str, str]) -> None:
        near = [circle(emitter.at, min(emitter.near, self.longest)) for emitter in self.featured]
        far = [circle(emitter.at, min(emitter.far, self.longest)) for emitter in self.featured]
        inks = [colours[emitter.bus] for emitter in self.featured]
        tint = min(0.12, 0.9 / len(inks))
        faces, edges = [to_rgba(ink, tint) for ink in inks], [to_rgba(ink, 0.65) for ink in inks]
        self._fill("min distances", near, facecolors=faces, edgecolors=edges, linewidths=0.8, zorder=2)
        self._stroke("max distances", far, colors=inks, alpha=0.5, linewidths=0.8, linestyles=[_DASHES], zorder=2)
        self.key["min distance"] = Patch(facecolor=to_rgba(MUTED, 0.15), edgecolor=MUTED, linewidth=0.8)
        self.key["max distance"] = Line2D([], [], color=MUTED, linewidth=0.8, linestyle=_DASHES)
        written: set[tuple[str, Point]] = set()
        for emitter, ring, ink in zip(self.featured, far, inks, strict=True):
            text = printable(emitter.name) + self._height_note(emitter.height)
            if emitter.cone and emitter.cone.tilt:
                text += f", aims {emitter.cone.tilt}"
            if ((self.low < ring) & (ring < self.high)).all(axis=1).mean() < 0.1:  # too little of it shows
                text += f" (max {emitter.far:,.4g} {self.plane.unit})"
            if (text, emitter.at) not in written:
                written.add((text, emitter.at))
                self.labels.append(Label(text, emitter.at, ink))

    def _draw_cones(self, colours: dict[str, str]) -> None:
        inner, outer, inks = [], [], []
        for emitter in self.featured:
            if cone := emitter.cone:
                radius = min(emitter.far, 0.25 * self.span)
                inner.append(wedge(emitter.at, radius, cone.bearing, cone.inner_half))
                outer.append(wedge(emitter.at, radius, cone.bearing, cone.outer_half))
                inks.append(colours[emitter.bus])
        if inks:
            self._fill("outer cones", outer, facecolors=inks, alpha=0.13, linewidths=0, zorder=3)
            self._fill("inner cones", inner, facecolors=inks, alpha=0.3, linewidths=0, zorder=3)
            self.key["cone"] = Line2D([], [], marker="<", markersize=10, color=MUTED, alpha=0.5, linestyle="")

    def draw_zones(self) -> None:
        zones = self.layout.zones
        if not zones:
            return
        boxes, crowded = [box for box, _ in zones], len(zones) > _CROWD
        steps = 7 if len(zones) > _RASTER_FROM else 49
        inner = outlines(boxes, self.longest, [zone.inner_radius for _, zone in zones], steps)
        outer = outlines(boxes, self.longest, [zone.outer_radius for _, zone in zones], steps)
        style = {"edgecolors": to_rgba(_ZONE_COLOUR, 0.7), "linewidths": 0 if crowded else 1, "zorder": 1}
        dots = "-" if crowded else [_DOTS]
        self._fill("outer zones", outer, facecolors=to_rgba(_ZONE_COLOUR, 0.06), linestyles=dots, **style)
        self._fill("inner zones", inner, facecolors=to_rgba(_ZONE_COLOUR, 0.12), **style)
        self.key["reverb zone"] = Patch(facecolor=to_rgba(_ZONE_COLOUR, 0.18), edgecolor=_ZONE_COLOUR)
        self.key["its fade"] = Patch(facecolor=to_rgba(_ZONE_COLOUR, 0.06), edgecolor=_ZONE_COLOUR, linestyle=":")
        presets = {id(box): zone.preset for box, zone in zones}
        for box in self._nearest(boxes):
            preset = presets[id(box)]
            text = f"{printable(box.name)} ({preset})" if box.name not in ("", preset) else str(preset)
            self.labels.append(Label(text, box.at, _ZONE_COLOUR, 0))

    def draw_walls(self) -> None:
        walls = [(box, wall.transmission) for box, wall in self.layout.walls if self._in_the_way(box)]
        others = [box for box, _ in self.layout.walls if not self._in_the_way(box)]
        if walls:
            shapes, passed = outlines([box for box, _ in walls], self.longest), np.array([part for _, part in walls])
            # The outline keeps a thin or a clear wall in sight.
            faces, edges, width = _WALL_SHADES(passed), _WALL_SHADES(passed / 2), 0.7 if len(walls) < 500 else 0.2
            self._fill("walls", shapes, facecolors=faces, edgecolors=edges, linewidths=width, zorder=5)
            for part in sorted({passed.min(), passed.max()}):
                self.key[f"wall, passes {part:.0%}"] = Patch(facecolor=_WALL_SHADES(part), edgecolor=MUTED)
        if others:
            shapes = outlines(others, self.longest)
            self._fill("floors", shapes, facecolors="none", edgecolors=MUTED, linewidths=0.7, zorder=1)
            self.key["wall above or below"] = Patch(facecolor="none", edgecolor=MUTED, linewidth=0.7)
        for box in self._nearest([box for box, _ in self.layout.walls if box.name]):
            wide, tall = np.abs(box.edges).sum(axis=0)
            self.labels.append(Label(printable(box.name), box.at, MUTED, 9, above=bool(wide > 3 * tall)))

    def finish(self) -> None:
        axes, plane, layout = self.axes, self.plane, self.layout
        limits = [(self.low[index], self.high[index])[:: -1 if plane.reversed[index] else 1] for index in range(2)]
        axes.set(xlim=limits[0], ylim=limits[1], facecolor="#fcfcfd", axisbelow=True)
        axes.set_xlabel(f"{plane.names[0]} ({plane.unit})", size=9, color=MUTED, labelpad=2)
        axes.set_ylabel(f"{plane.names[1]} ({plane.unit})", size=9, color=MUTED, labelpad=2)
        axes.grid(color="#eceef1", linewidth=0.6)
        counts = {"source": len(layout.emitters), "zone": len(layout.zones), "wall": len(layout.walls)}
        parts = [f"{count:,} {thing}{'s' * (count != 1)}" for thing, count in counts.items() if count]
        title = "From the side" if isinstance(plane.space, SideView) else "From above"
        title += f": {', '.join(parts)}" * bool(parts)
        title += f"; ranges of the nearest {len(self.featured)}" * (len(self.featured) < len(self.emitters))
        axes.set_title(title, loc="left", size=10, color=INK)
        if self.key:
            place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (-0.01, -0.07), "ncols": 9}
            key = axes.legend(
                self.key.values(), self.key, fontsize=8, frameon=False, columnspacing=1.2, handletextpad=0.5, **place
            )
            for text in key.get_texts():
                text.set(color=INK, **VERBATIM)
        else:
            axes.text(0.5, 0.5, "Nothing has a position", color=MUTED, ha="center", transform=axes.transAxes)
        place_labels(axes, self.labels, [*self.ears, *self.marks, *(emitter.at for emitter in self.featured)])
