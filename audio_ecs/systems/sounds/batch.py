"""Every change to the sounds is made inside a batch, which publishes once at its end and survives an interrupt.

Ctrl-C can stop Python between any two lines, and kernels trust the rows that they are given. So a batch is marked as
unfinished while it runs. Whoever finds that mark repairs the rows from the Python records, before a kernel reads them.
"""

from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Any, TypeVar, cast

from audio_ecs.errors import AudioError

F = TypeVar("F", bound=Callable[..., Any])


class Batch:
    def __init__(self, lock: RLock, flush: Callable[[], None]) -> None:
        self.lock, self.flush = lock, flush
        self.repairs: list[Callable[[], None]] = []
        """Each makes one part of the engine whole again, and does no harm if it already is."""
        self.is_open = self.is_unfinished = self.needs_flush = False


def batched(method: F) -> F:
    """Run a method within its object's `batch`, under the engine's lock. Only the outermost call flushes.

    It is no context manager, because an interrupt inside `__enter__` would leave the batch open.
    """

    @wraps(method)
    def within_batch(self: Any, *arguments: Any) -> Any:
        batch: Batch = self.batch
        with batch.lock:
            if batch.is_open:
                return method(self, *arguments)
            try:
                batch.is_open = True
                if batch.is_unfinished:
                    for repair in batch.repairs:
                        repair()
                batch.is_unfinished = True
                result = method(self, *arguments)
                if batch.needs_flush:
                    batch.flush()
                batch.is_unfinished = False
                return result
            except AudioError:  # a refusal, which leaves everything whole
                batch.flush()
                batch.is_unfinished = False
                raise
            finally:
                batch.is_open = False

    return cast(F, within_batch)
