"""Turn the zones around the listeners into one room, and have the mixer play it."""

import itertools
from collections.abc import Sequence

import numpy as np
from pyglm import glm

from audio_ecs.components.base import Callback, observe
from audio_ecs.components.reverb import PRESETS, ReverbParameters, ReverbPreset, ReverbZone, blend, reverb_parameters
from audio_ecs.dsp.reverb.process import reverberate
from audio_ecs.mixer.renderer import plugin
from audio_ecs.mixer.reverb import Reverberator
from audio_ecs.spatial.shapes import Reaching, weigh
from audio_ecs.systems.acoustics.shapes import Shapes
from audio_ecs.systems.engine import Engine

_HUSHED_SECONDS = 0.3
_NO_ROOM = PRESETS[ReverbPreset.NONE]

Weights = list[tuple[int, float]]
"""The slots of the zones that reach a point, each with how deep in it the point is, up to 1."""


class Zones:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._settings = engine, engine.pool.state.settings
        self._reverb: Reverberator | None = None
        self._room = _NO_ROOM
        self._cause: object = None  # of `_room`
        self._hushed_until = 0.0
        self._watching = False  # a hush is under way, or awaits the end of a fade
        self._make_room(0)

    def room_at(self, zones: Shapes[ReverbZone], position: glm.vec3) -> ReverbParameters:
        return _blended(zones, [self._weigh(zones, position)])

    def process(self, zones: Shapes[ReverbZone]) -> None:
        if self._reverb is None:
            if not (zones.placed and self._engine.settings.reverb):
                return
            self._start_reverb()
        places = [self._weigh(zones, position) for position, _ in self._engine.listeners.poses]
        zones.warn_of_unsound()
        if (cause := (zones, zones.version, places)) != self._cause:
            self._cause, self._room = cause, _blended(zones, places)
            self._play()
        if self._watching:
            self._hush_if_muted()

    def _weigh(self, zones: Shapes[ReverbZone], position: glm.vec3) -> Weights:
        if not zones.placed:
            return []
        if len(self._slots) < len(zones.rows):
            self._make_room(len(zones.rows))
        x, y, z = position.x, position.y, position.z
        count = weigh.run(zones.state, self._settings, x, y, z, self._found)
        return list(zip(self._slots[:count].tolist(), self._weights[:count].tolist(), strict=True))

    def _make_room(self, zones: int) -> None:
        self._slots, self._weights = np.zeros(zones, np.int64), np.zeros(zones)
        self._found = Reaching(slots=self._slots, weights=self._weights)

    def _start_reverb(self) -> None:
        """With the first zone, so that a game with none spends no memory on it."""
        renderer = self._engine.renderer
        self._reverb = Reverberator(renderer.sample_rate, renderer.mixer_lock)
        renderer.routing.reverb = plugin(reverberate, self._reverb.state)
        renderer.publish_routing()
        observe(self._engine.settings, Callback(self._on_setting))
        self._engine.mixer.tree.on_publish = self._hush_if_muted

    def _play(self) -> None:
        assert self._reverb
        room, enabled = self._room, self._engine.settings.reverb
        self._settings.reverb = enabled and room.wet * (room.early_level + room.late_level) > 0
        if enabled and not self._hushed_until:
            self._reverb.set(room)
        elif self._settings.reverb:
            self._reverb.shorten(room)  # another bus may start a sound at any moment
        else:
            self._reverb.hush()

    def _hush_if_muted(self) -> None:
        """All buses share the tail, so it can only go when every one that fed it has been silenced."""
        assert self._reverb
        mixer, tree, renderer = self._engine.mixer, self._engine.mixer.tree, self._engine.renderer
        now, before = renderer.time, self._hushed_until
        since = max(now - self._reverb.decay_time, 0) * renderer.sample_rate
        feeders = [name for name in tree.nodes if tree.state_of(name).sent_until > since]
        volumes = (tree.state_of(bus.name).levels.volume for name in feeders for bus in tree.lineage(name))
        self._watching = bool(feeders) and not any(map(mixer.effective_volume, feeders))
        if not self._watching or any(map(self._engine.renderer.is_fading, volumes)):
            self._hushed_until = 0.0
        elif not before:
            self._hushed_until = now + _HUSHED_SECONDS
        elif before <= now:
            self._hushed_until, self._watching = 0.0, False
        if self._hushed_until != before:
            self._play()

    def _on_setting(self, name: str) -> None:
        if name == "reverb":
            with self._engine.lock:
                self._play()
                self._engine.sounds.request_flush(True)


def _blended(zones: Shapes[ReverbZone], places: Sequence[Weights]) -> ReverbParameters:
    """Each place has an equal say. At each, a priority leaves to the lower ones only what its weights don't fill."""
    shares = []
    for weights in places:
        placed = [(zones.placed[slot], weight) for slot, weight in weights]
        placed.sort(key=lambda pair: (-pair[0].component.priority, pair[0].entity))
        left = 1 / len(places)
        for _, group in itertools.groupby(placed, lambda pair: pair[0].component.priority):
            peers = list(group)
            total = sum(weight for _, weight in peers)
            shares += [(left * weight / max(total, 1), reverb_parameters(zone.component)) for zone, weight in peers]
            left *= 1 - total
            if left <= 0:
                break
    return blend(shares)
