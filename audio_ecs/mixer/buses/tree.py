"""Keep the mixer's routing in step with the `Bus` components."""

import graphlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from threading import RLock

import numpy as np

from audio_ecs.components.base import Callback, observe, stop_observing
from audio_ecs.components.bus import Bus, Ducking, standard_buses
from audio_ecs.dsp.block import MAX_BUSES
from audio_ecs.dsp.effects.slot import run_chain
from audio_ecs.errors import AudioValueError, suggestion
from audio_ecs.logs import Warnings
from audio_ecs.mixer.buses.effect_chain import EffectChain
from audio_ecs.mixer.buses.effect_kinds import kind_of
from audio_ecs.mixer.renderer import Renderer, plugin
from audio_ecs.mixer.state import NOBODY, BusSettings, BusState
from audio_ecs.native.structs import Table

_NO_DUCKING = Ducking("master")


@dataclass
class BusNode:
    bus: Bus
    index: int
    parent: str | None
    observer: Callback = field(init=False)  # of the bus, and of its ducking
    former_parent: str | None = None
    ducking: Ducking | None = None
    chain: EffectChain | None = None
    effects_refused: bool = False


def check_tree(buses: Mapping[str, Bus]) -> None:
    """Raise unless these buses make one tree under master."""
    if len(buses) > MAX_BUSES:
        raise AudioValueError(f"there can be at most {MAX_BUSES} buses")
    for name, bus in buses.items():
        if bus.name != name:
            raise AudioValueError(f"bus {name!r} can't be renamed")
        if (bus.parent is None) != (name == "master"):
            raise AudioValueError(f"bus {name!r}: master, and only master, has no parent")
        for other in (bus.parent, bus.ducking and bus.ducking.by):
            if isinstance(other, str) and other not in buses:
                raise AudioValueError(f"bus {name!r}: there is no bus {other!r}{suggestion(other, buses)}")
        if bus.ducking and bus.ducking.by == name:
            raise AudioValueError(f"bus {name!r} can't be ducked by itself")
    try:
        _children_first(*((name, bus.parent, None) for name, bus in buses.items()))
    except graphlib.CycleError as cycle:
        raise AudioValueError(f"buses would form a cycle: {' -> '.join(cycle.args[1])}") from None


def _check_effects(bus: Bus) -> None:
    for effect in bus.effects:
        kind_of(effect)


@lru_cache(maxsize=16)
def _children_first(*buses: tuple[str, str | None, str | None]) -> list[str]:
    """From each bus's name, parent and former parent."""
    graph = {name: [parent for parent in parents if parent] for name, *parents in buses}
    return list(graphlib.TopologicalSorter(graph).static_order())[::-1]


class BusTree:
    def __init__(self, renderer: Renderer, lock: RLock, warnings: Warnings, on_change: Callable[[], None]) -> None:
        self._renderer, self._lock, self._warnings = renderer, lock, warnings
        self._on_change = on_change
        self.nodes: dict[str, BusNode] = {}
        self.on_user_volume: Callable[[str], None] = lambda _: None
        self.on_publish: Callable[[], None] = lambda: None
        self.awaited_volumes: dict[str, float] = {}
        """The player's, for buses that the game has yet to add."""
        for bus in standard_buses():
            self.insert(bus)
        self.publish()

    def node(self, name: str) -> BusNode:
        try:
            return self.nodes[name]
        except (KeyError, TypeError):
            raise AudioValueError(f"there is no bus {name!r}{suggestion(name, self.nodes)}") from None

    def state_of(self, name: str) -> BusState:
        return self._renderer.buses[self.node(name).index]

    def buses(self) -> dict[str, Bus]:
        return {name: node.bus for name, node in self.nodes.items()}

    def lineage(self, name: str) -> Iterator[Bus]:
        """A bus, then each of its ancestors."""
        bus = self.node(name).bus
        yield bus
        while bus.parent:
            bus = self.nodes[bus.parent].bus
            yield bus

    def family(self, name: str) -> set[str]:
        """A bus's name, and those of its descendants."""
        head = self.node(name).bus
        return {other for other in self.nodes if any(bus is head for bus in self.lineage(other))}

    def silenced_by_solo(self) -> set[str]:
        soloed = [name for name, node in self.nodes.items() if node.bus.solo]
        heard = {other for name in soloed for other in [*self.family(name), *(b.name for b in self.lineage(name))]}
        return self.nodes.keys() - heard if soloed else set()

    def insert(self, bus: Bus) -> None:
        """Add a bus that has been checked. It is heard after the next `publish`."""
        _check_effects(bus)
        bus.user_volume = self.awaited_volumes.pop(bus.name, bus.user_volume)
        node = BusNode(bus, len(self.nodes), bus.parent)
        node.observer = Callback(partial(self._on_write, node))
        self._renderer.prepare_bus(node.index)
        observe(bus, node.observer)
        self.nodes[bus.name] = node

    def close(self) -> None:
        """A game may keep a `Ducking` as a constant, which mustn't keep this system alive."""
        for node in self.nodes.values():
            if node.ducking:
                stop_observing(node.ducking, node.observer)

    def sync_effects(self, at_once: bool = False) -> None:
        """Notice edits to the lists of effects, which no write reports."""
        for node in self.nodes.values():
            if node.chain or node.bus.effects:
                self._sync_effects_of(node, at_once)

    def publish(self, volume_seconds: Mapping[str, float] | None = None) -> None:
        """Make the buses heard as they now are. The volumes of those in `volume_seconds` take that long."""
        self._publish_routing(volume_seconds or {})
        self.sync_effects()
        self.on_publish()

    def _sync_effects_of(self, node: BusNode, at_once: bool) -> None:
        if not node.chain:
            node.chain = EffectChain(self._renderer.sample_rate, self._renderer.mixer_lock)
            node.chain.state.after_silence = not self._renderer.buses[node.index].in_use
            self._publish_routing({})
        try:
            node.chain.sync(node.bus.effects, at_once=at_once)
            node.effects_refused = False
        except AudioValueError as error:
            if not node.effects_refused:  # the message quotes values, which a sweep would change every tick
                self._warnings.once(f"bus {node.bus.name!r} keeps its effects as they were: {error}")
            node.effects_refused = True

    def _on_write(self, node: BusNode, name: str) -> None:
        with self._lock:
            if name == "effects":  # no routing changes, and some games assign a new list every tick
                _check_effects(node.bus)
                self._sync_effects_of(node, False)
                return
            if name in ("name", "parent", "ducking", "by"):
                check_tree(self.buses())
            self.publish()
            self._on_change()
        if name == "user_volume":
            self.on_user_volume(node.bus.name)

    def _publish_routing(self, volume_seconds: Mapping[str, float]) -> None:
        for node in self.nodes.values():
            self._follow_ducking(node)
            if node.parent != node.bus.parent:
                node.former_parent, node.parent = node.parent, node.bus.parent
        try:
            order = _children_first(*((name, node.parent, node.former_parent) for name, node in self.nodes.items()))
        except graphlib.CycleError:
            for node in self.nodes.values():
                node.former_parent = None
            order = _children_first(*((name, node.parent, None) for name, node in self.nodes.items()))

        settings, silenced = Table(BusSettings, len(self.nodes)), self.silenced_by_solo()
        for name, node in self.nodes.items():
            settings[node.index] = self._settings_of(node, name in silenced, volume_seconds.get(name, 0.0))
            sends = (bus.reverb_send for bus in self.lineage(name) if bus.reverb_send is not None)
            settings[node.index].reverb_send = next(sends, 1.0)
        routing = self._renderer.routing
        routing.buses, routing.order = settings, np.array([self.nodes[name].index for name in order], np.int64)
        self._renderer.publish_routing()

    def _follow_ducking(self, node: BusNode) -> None:
        if node.ducking is not node.bus.ducking:
            old, node.ducking = node.ducking, node.bus.ducking
            if old:
                stop_observing(old, node.observer)
            if node.ducking:
                observe(node.ducking, node.observer)

    def _settings_of(self, node: BusNode, silenced: bool, volume_seconds: float) -> BusSettings:
        bus, rate = node.bus, self._renderer.sample_rate
        ducking = bus.ducking or _NO_DUCKING
        settings = BusSettings(
            parent=self._index_of(node.parent),
            former_parent=self._index_of(node.former_parent),
            volume=0.0 if bus.muted else bus.volume,
            volume_frames=round(volume_seconds * rate),
            trim=0.0 if silenced else bus.user_volume,
            ducked_by=self._index_of(ducking.by if bus.ducking else None),
            duck_threshold=10 ** (ducking.threshold_db / 20),
            duck_gain=10 ** (ducking.gain_db / 20),
            duck_attack=ducking.attack * rate,
            duck_release=ducking.release * rate,
        )
        if node.chain:
            settings.effects = plugin(run_chain, node.chain.state)
        return settings

    def _index_of(self, name: str | None) -> int:
        return NOBODY if name is None else self.nodes[name].index
