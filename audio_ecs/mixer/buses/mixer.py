"""`audio.mixer`: buses, meters and snapshots."""

import copy
import math
from collections.abc import Callable, Iterable
from threading import RLock
from typing import Any, NamedTuple

from audio_ecs.components.base import checked, write_quietly
from audio_ecs.components.bus import Bus, BusSnapshot, Snapshot
from audio_ecs.components.kinds import Number, Part, Text
from audio_ecs.errors import AudioValueError, suggestion
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.blending import EffectBlend, plan_blend, step_blend
from audio_ecs.mixer.buses.tree import BusTree, check_tree
from audio_ecs.mixer.renderer import Renderer
from audio_ecs.sealed import Sealed


class Meter(NamedTuple):
    """A bus's linear levels after its volume, over about the last 100 ms."""

    peak: float
    rms: float


class Mixer(Sealed):
    """Starts with master, and under it sfx, music, voice, ambient and ui.

    Attributes:
        snapshots: By name. They are saved in scenes.
    """

    _advice = "its buses have the fields, as in mixer.bus('master').volume"

    def __init__(self, renderer: Renderer, lock: RLock, warnings: Warnings, on_change: Callable[[], None]) -> None:
        self.tree = BusTree(renderer, lock, warnings, on_change)
        self.snapshots: dict[str, Snapshot] = {}
        self.blends: dict[str, EffectBlend] = {}
        self._renderer, self._lock, self._on_change = renderer, lock, on_change
        self._blended_until = 0.0
        self._seal()

    def bus(self, name: str) -> Bus:
        """The bus of that name, whose fields are live."""
        return self.tree.node(name).bus

    @property
    def buses(self) -> list[Bus]:
        """All of them, in the order in which they were added."""
        return list(self.tree.buses().values())

    def add_bus(self, name: str, parent: str = "master", **fields: Any) -> Bus:
        """Add a bus, with any fields of `Bus`."""
        bus = Bus(name, parent, **fields)
        with self._lock:
            if name in self.tree.nodes:
                raise AudioValueError(f"there already is a bus {name!r}")
            check_tree({**self.tree.buses(), name: bus})
            self.tree.insert(bus)
            self.tree.publish()
        return bus

    def effective_volume(self, name: str) -> float:
        """The product of the volumes from this bus up to master, with mute and solo but not ducking."""
        lineage, silenced = self.tree.lineage(name), self.tree.silenced_by_solo()
        return math.prod(0.0 if bus.muted or bus.name in silenced else bus.volume * bus.user_volume for bus in lineage)

    def meter(self, name: str) -> Meter:
        """What the bus is putting out."""
        levels = self.tree.state_of(name).levels
        return Meter(levels.peak, math.sqrt(levels.mean_square))

    @property
    def limiter_delay(self) -> float:
        """Seconds by which the master limiter's look-ahead delays all sound. It never changes."""
        return self._renderer.state.limiter.delay_frames / self._renderer.sample_rate

    def take_snapshot(self, name: str, buses: Iterable[str] | None = None) -> Snapshot:
        """Remember the volumes, mutes and effects of these buses, or of all."""
        if not isinstance(buses, Iterable | None):
            raise AudioValueError(f"buses must be a list of names, or None for all (got {buses!r:.80})")
        chosen = self.buses if buses is None else map(self.bus, buses)
        parts = {b.name: BusSnapshot(volume=b.volume, muted=b.muted, effects=copy.deepcopy(b.effects)) for b in chosen}
        self.snapshots[checked("name", Text(), name)] = snapshot = Snapshot(parts)
        return snapshot

    def restore_snapshot(self, snapshot: str | Snapshot, seconds: float = 0.0) -> None:
        """Go to a snapshot over a time. Effects of the same kind glide; others fade in or out."""
        seconds = checked("seconds", Number(0, 1e6), seconds)
        if isinstance(snapshot, str):
            if snapshot not in self.snapshots:
                raise AudioValueError(f"there is no snapshot {snapshot!r}{suggestion(snapshot, self.snapshots)}")
            snapshot = self.snapshots[snapshot]
        parts: dict[str, BusSnapshot] = checked("snapshot", Part(Snapshot), snapshot).buses
        with self._lock:
            self.advance_blends()
            for bus, part in [(self.bus(name), part) for name, part in parts.items()]:
                write_quietly(bus, "volume", part.volume)
                write_quietly(bus, "muted", part.muted)
                if bus.effects or part.effects:
                    bus.effects[:], self.blends[bus.name] = plan_blend(bus.effects, part.effects, seconds)
            self.advance_blends()
            self.tree.publish(dict.fromkeys(parts, seconds))
            self._on_change()

    def advance_blends(self) -> None:
        """For the engine: bring the effects of snapshots under way up to the clock."""
        now = self._renderer.time
        for name, blend in list(self.blends.items()):
            blend.elapsed += now - self._blended_until
            if step_blend(blend, self.bus(name).effects):
                del self.blends[name]
        self._blended_until = now
