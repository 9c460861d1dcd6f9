"""Save and load scenes."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import esper

from audio_ecs.components.kinds import PathOrName
from audio_ecs.errors import AudioError, AudioValueError, SceneError, suggestion
from audio_ecs.scenes.files import naming, read_json, write_json
from audio_ecs.scenes.loading import Entities, Onto, apply_scene, keys_to
from audio_ecs.scenes.reading import Plan, build_clips, read_scene, unknown_buses
from audio_ecs.scenes.reloading import reconcile
from audio_ecs.scenes.saving import capture_scene
from audio_ecs.systems.audio_system import AudioSystem

T = TypeVar("T")


def save_scene(path: PathOrName, audio: AudioSystem, *, live: bool = True, world: str | None = None) -> None:
    """Write a world's audio as JSON. If that fails, the old file is left whole.

    Args:
        live: False leaves out all that is under way, for a clean level file.
        world: The esper world, if not the current one.
    """
    with naming(path) as file, _without_collection():
        write_json(file, scene_to_data(audio, live=live, world=world))


def scene_to_data(audio: AudioSystem, *, live: bool = True, world: str | None = None) -> dict[str, Any]:
    """As `save_scene`, to plain data for the game's own save file."""
    _require_world(world)
    try:
        return _work_on(audio, world, lambda: capture_scene(audio, live))
    except AudioValueError as error:
        raise SceneError(str(error)) from None


def load_scene(
    path: PathOrName, audio: AudioSystem, *, replace: bool = True, onto: Onto = False, world: str | None = None
) -> Entities:
    """Load a scene and its clips, whole or not at all. It sounds from the next tick.

    Args:
        replace: False adds to the world's audio.
        onto: Existing entities to use, by the scene's names or ids. True uses those with the same
            `SceneTag`, or else the same id.
        world: The esper world, if not the current one.

    Returns:
        The entities, by the scene's names and ids.
    """
    with naming(path) as file, _without_collection():
        return load_plan(_ready(read_json(file), audio), audio, replace, onto, world, file)


def scene_from_data(
    data: Mapping[str, Any], audio: AudioSystem, *, replace: bool = True, onto: Onto = False, world: str | None = None
) -> Entities:
    """As `load_scene`, from plain data."""
    with naming("the scene"), _without_collection():
        return load_plan(_ready(dict(data) if isinstance(data, Mapping) else data, audio), audio, replace, onto, world)


def reload_scene(path: PathOrName, audio: AudioSystem) -> Entities:
    """Apply the edits to a loaded scene file and to any clip's file, without restarting what plays.

    Entities are matched by name, then by clip and position, then in order. Live state in the file is ignored.
    """
    with naming(path) as file:
        return reload_plan(read_scene(read_json(file), audio), audio, file)


def _require_world(world: str | None) -> None:
    if world is not None and world not in esper.list_worlds():
        raise SceneError(f"there is no world {world!r}{suggestion(world, esper.list_worlds())}")


def _ready(data: Any, audio: AudioSystem) -> Plan:
    return with_clips(read_scene(data, audio), audio)


def with_clips(plan: Plan, audio: AudioSystem, again: list[str] | None = None) -> Plan:
    # A saved game opens as it was, even with a sound that was failing.
    if not plan.live and (unknown := unknown_buses(plan, audio)):
        raise SceneError("\n".join(unknown[:20]))
    if problems := build_clips(plan, audio, again or []):
        raise SceneError("\n".join([f"{len(problems)} of its clips can't be loaded:", *problems]))
    return plan


def load_plan(
    plan: Plan,
    audio: AudioSystem,
    replace: bool = True,
    onto: Onto = False,
    world: str | None = None,
    file: os.PathLike[str] | None = None,
) -> Entities:
    if not isinstance(onto, bool | Mapping):
        raise SceneError(f"onto must be True, or a dict from the scene's names or ids to entities (got {onto!r:.80})")
    if onto:
        _require_world(world)
    heard = world in (None, esper.current_world)
    return keys_to(_work_on(audio, world, lambda: apply_scene(plan, audio, replace, onto, heard, file)), plan)


def reload_plan(plan: Plan, audio: AudioSystem, file: os.PathLike[str]) -> Entities:
    plan.live = None
    with_clips(plan, audio, again=audio.clips.edited())
    return keys_to(_work_on(audio, None, lambda: reconcile(plan, audio, file)), plan)


def _work_on(audio: AudioSystem, world: str | None, work: Callable[[], T]) -> T:
    home = esper.current_world
    with audio.engine.lock, _without_collection():
        if audio.engine.sounds.closed:
            raise AudioError("the AudioSystem is closed, and its sounds have ended")
        esper.switch_world(world or home)
        try:
            return audio.engine.sounds.in_batch(work)
        finally:
            esper.switch_world(home)


@contextmanager
def _without_collection() -> Iterator[None]:
    """A large scene is many new objects and no garbage, and the collector would go over them again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
