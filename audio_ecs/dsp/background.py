"""Compile on another thread, so that a live game's first launch goes on drawing frames."""

import atexit
import threading
from collections.abc import Sequence

from numba.core.event import Event, Listener, install_listener

from audio_ecs.dsp.compiler import Compiled
from audio_ecs.logs import Warnings, log

_LOOK_SECONDS = 0.1  # on Windows, Ctrl-C doesn't end a wait
_warnings = Warnings()


class _Abandoned(BaseException):
    """Not an `Exception`, which numba would take for a typing failure and work around."""


class _Worker(Listener):  # type: ignore[misc]
    """Has a thread for as long as it has work."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: list[Compiled] = []  # the first is being compiled
        self._failed: set[Compiled] = set()
        self._thread: threading.Thread | None = None
        self.exiting = False
        atexit.register(self._abandon)

    def ask(self, functions: Sequence[Compiled]) -> bool:
        """True if there is nothing to wait for. One that failed to compile raises where it is used."""
        with self._changed:
            busy = bool(self._queue)  # loading would then wait for the compiler
            missing = [f for f in functions if not (f.is_compiled or f in self._failed or (not busy and f.load()))]
            if missing:
                self._queue += [function for function in dict.fromkeys(missing) if function not in self._queue]
                if not busy:
                    self._start()
            return not missing

    def wait(self) -> None:
        with self._changed:
            while self._queue:
                self._changed.wait(_LOOK_SECONDS)

    def on_start(self, _: Event) -> None:
        """numba calls this before each of its passes, on whichever thread compiles."""
        if self.exiting and threading.current_thread() is self._thread:
            raise _Abandoned

    def on_end(self, _: Event) -> None:
        pass

    def _start(self) -> None:
        _announce()
        thread = threading.Thread(target=self._work, name="audio_ecs compiler", daemon=True)
        try:
            thread.start()
            self._thread = thread
        except RuntimeError:  # the system is out of threads, or Python is exiting
            self._work()

    def _work(self) -> None:
        with install_listener("numba:run_pass", self):
            while True:
                function = self._queue[0]
                try:
                    function.compile()
                except _Abandoned:
                    pass
                except Exception:
                    self._failed.add(function)
                    log.exception("audio_ecs can't compile its sound code")
                with self._changed:
                    del self._queue[: None if self.exiting else 1]
                    if not self._queue:
                        self._changed.notify_all()
                        return

    def _abandon(self) -> None:
        """A player who quits shouldn't wait for the rest, but LLVM crashes if the process ends under it."""
        self.exiting = True
        if self._thread:
            self._thread.join()


_worker = _Worker()


def _announce() -> None:
    _warnings.once("audio_ecs is compiling its sound code; later runs start at once")


def available(functions: Sequence[Compiled], live: bool) -> bool:
    """Whether they can be called now. This waits for the cache, and offline also for the compiler."""
    if all(function.is_compiled for function in functions):
        return True
    if live and not _worker.exiting:
        return _worker.ask(functions)
    for function in functions:
        if not function.load():
            _announce()
            function.compile()
    return True


def wait_for_compiler() -> None:
    _worker.wait()
