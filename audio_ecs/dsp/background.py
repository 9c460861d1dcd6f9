"""Compile on another thread, so that a live game's first launch goes on drawing frames."""

import threading
from collections.abc import Sequence

from numba.core.event import Event, Listener, install_listener

from audio_ecs.dsp.compiler import Compiled
from audio_ecs.logs import log

_LOOK_SECONDS = 0.001
_threads: dict[Compiled, threading.Thread] = {}


class _Notice(Listener):  # type: ignore[misc]
    """numba runs its passes only when the cache has failed it."""

    compiling = told = False

    def on_start(self, _: Event) -> None:
        _Notice.compiling = True
        if not _Notice.told:
            _Notice.told = True
            log.warning("audio_ecs is compiling its sound code; later runs start at once")

    def on_end(self, _: Event) -> None:
        pass


def _compile_all(functions: Sequence[Compiled]) -> None:
    with install_listener("numba:run_pass", _Notice()):
        for function in functions:
            function.compile()


def available(functions: Sequence[Compiled], live: bool) -> bool:
    """Whether they can be called now. This waits for the cache, and offline also for the compiler."""
    missing = [function for function in functions if not function.is_compiled]
    if not (missing and live):
        if missing:
            _compile_all(missing)
        return True
    if new := [function for function in missing if function not in _threads]:
        _Notice.compiling &= any(thread.is_alive() for thread in _threads.values())
        # Not a daemon: a short first run still leaves the cache filled.
        thread = threading.Thread(target=_compile_all, args=[new], name="audio_ecs compiler", daemon=False)
        _threads.update(dict.fromkeys(new, thread))
        thread.start()
    for thread in {_threads[function] for function in missing}:
        while thread.is_alive():
            if _Notice.compiling:
                return False
            thread.join(_LOOK_SECONDS)
    return True


def wait_for_compiler() -> None:
    for thread in list(_threads.values()):
        thread.join()
