"""pytest fixtures. Put `pytest_plugins = ["audio_ecs.testing.fixtures"]` in your conftest.py."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import esper
import pytest

from audio_ecs.output.offline import OfflineOutput
from audio_ecs.systems.audio_system import AudioSystem


@pytest.fixture
def make_audio() -> Iterator[Callable[..., AudioSystem]]:
    """Switches to a fresh esper world, and gives a function that registers an offline `AudioSystem` in it.

    The function takes the arguments of `AudioSystem`. Worlds that the test creates are deleted after it.
    """
    home, known = esper.current_world, set(esper.list_worlds())
    esper.switch_world("audio_ecs test")
    with ExitStack() as systems:

        def make(output: Any = None, **options: Any) -> AudioSystem:
            system = systems.enter_context(AudioSystem(output or OfflineOutput(), **options))
            esper.add_processor(system, priority=-100)
            return system

        yield make
    esper.switch_world(home)
    for name in set(esper.list_worlds()) - known:
        esper.delete_world(name)


@pytest.fixture
def audio(make_audio: Callable[..., AudioSystem]) -> AudioSystem:
    """An offline `AudioSystem` at 48 kHz, registered in a fresh esper world."""
    return make_audio()
