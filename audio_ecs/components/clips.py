"""How a clip is made: what a scene file remembers of it."""

from dataclasses import KW_ONLY
from typing import Annotated

from audio_ecs.components.base import Component, component
from audio_ecs.components.kinds import SECONDS, Boolean, FileOrName, Maybe, Part
from audio_ecs.components.recipe import Recipe

LoopPoint = Annotated[float | None, Maybe(SECONDS)]


@component
class ClipOrigin(Component):
    """A file, a recipe, or neither for a clip that the game adds from memory.

    Attributes:
        loop_start: In seconds. None takes the file's own, or else its start.
        loop_end: Likewise.
        stream: None streams only a long clip.
    """

    _: KW_ONLY
    file: Annotated[str | None, Maybe(FileOrName())] = None
    recipe: Annotated[Recipe | None, Maybe(Part(Recipe))] = None
    loop_start: LoopPoint = None
    loop_end: LoopPoint = None
    stream: Annotated[bool | None, Maybe(Boolean())] = None

    @property
    def in_memory(self) -> bool:
        return self.file is None and self.recipe is None
