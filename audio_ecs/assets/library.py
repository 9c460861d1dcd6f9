"""`audio.clips`: the clips that are loaded, by name."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from threading import RLock
from typing import TypeAlias

from numpy.typing import ArrayLike

from audio_ecs.assets.budget import Budget
from audio_ecs.assets.clip import Clip, ClipKey, Looped, StreamedData, names_in
from audio_ecs.assets.decoding.decode import open_reader
from audio_ecs.assets.procedural import synthesize
from audio_ecs.assets.reader import Reader
from audio_ecs.assets.readers import ArrayReader, JoinedReader, frames_from_array
from audio_ecs.assets.streaming import StreamFeeder
from audio_ecs.components.base import checked
from audio_ecs.components.clips import ClipOrigin
from audio_ecs.components.kinds import FileOrName, Part, PathOrName, Whole, portable_name
from audio_ecs.components.recipe import Recipe, Synth
from audio_ecs.errors import AudioValueError, ClipError, Speller, suggestion
from audio_ecs.mixer.renderer import Renderer

Opener: TypeAlias = Callable[[], Reader]

AUDIO_SUFFIXES = {".wav", ".ogg", ".oga", ".mp3", ".flac", ".aif", ".aiff", ".opus", ".m4a", ".aac", ".webm"}
_SYNTH_RATE = 48_000


def _name(label: str, value: PathOrName) -> str:
    return str(checked(label, FileOrName(), value))


class ClipLibrary:
    """Iterate over it for the loaded clips, or index it by name. Files are relative to `assets`."""

    def __init__(
        self, assets: Path, renderer: Renderer, live: bool, lock: RLock, on_unload: Callable[[str], None]
    ) -> None:
        self.assets, self.live = assets, live
        self.feeder = StreamFeeder(renderer, live)
        self._renderer, self._lock, self._on_unload = renderer, lock, on_unload
        self._clips: dict[str, Clip] = {}
        self._derived: dict[ClipKey, Clip] = {}
        self._in_memory: dict[str, Opener] = {}
        self._loading: dict[ClipKey, Future[Clip]] = {}
        self.damaged: set[str] = set()
        """Files that are there, but couldn't be loaded when last tried."""
        self.budget = Budget()
        self._speller: Speller | None = None
        self._pools: dict[int, ThreadPoolExecutor] = {}

    @property
    def budget_bytes(self) -> int:
        """Beyond this much memory, clips that were loaded only because something named them go, least recently used
        first. Those that play, belong to a cue, or were loaded by the game stay.
        """
        return self.budget.limit_bytes

    @budget_bytes.setter
    def budget_bytes(self, size: int) -> None:
        self.budget.limit_bytes, self.budget.needs_check = checked("budget_bytes", Whole(0, 2**62), size), True

    def load(
        self,
        path: PathOrName | bytes | bytearray | memoryview,
        name: str | None = None,
        *,
        loop_start: float | None = None,
        loop_end: float | None = None,
        stream: bool | None = None,
    ) -> Clip:
        """Load a file, or its bytes, now. The name defaults to the path as given.

        Loop points are in seconds, and default to the file's own. `stream=None` streams only a long clip.
        """
        origin = ClipOrigin(loop_start=loop_start, loop_end=loop_end, stream=stream)
        if isinstance(path, (bytes, bytearray, memoryview)):
            if name is None:
                raise AudioValueError("a clip loaded from bytes needs a name")
            content, label = bytes(path), _name("name", name)
            return self._add_from_memory(label, lambda: open_reader(content, label), origin)
        origin.file = _name("path", path)
        name = origin.file if name is None else _name("name", name)
        known = self._clips.get(name)
        if known and origin in (known.origin, ClipOrigin(file=known.origin.file)):
            self.budget.add(name, known, evictable=False)
            return known
        return self.keep(self.build(name, origin))

    def add(
        self,
        name: str,
        samples: ArrayLike,
        sample_rate: int,
        *,
        loop_start: float | None = None,
        loop_end: float | None = None,
    ) -> Clip:
        """Make a clip from a copy of an array of shape (frames,) or (frames, channels)."""
        name, rate = _name("name", name), checked("sample_rate", Whole(1), sample_rate)
        frames, origin = frames_from_array(samples, name), ClipOrigin(loop_start=loop_start, loop_end=loop_end)
        origin.stream = False
        return self._add_from_memory(name, lambda: ArrayReader(frames, rate), origin)

    def synthesize(self, name: str, recipe: Recipe) -> Clip:
        """Generate a clip. Each synth's own name, such as "beep", plays without this."""
        origin = ClipOrigin(recipe=replace(checked("recipe", Part(Recipe), recipe)))
        return self.keep(self.build(_name("name", name), origin))

    def load_folder(self, folder: PathOrName, progress: Callable[[int, int], object] | None = None) -> list[Clip]:
        """Load every audio file under a folder, on all cores. `progress(done, total)` runs on the calling thread.

        If some can't be loaded, the rest are, and one error names them all.
        """
        folder = _name("folder", folder)
        root = self.path_of(folder)
        if not root.is_dir():
            raise ClipError(f"{root}: there is no such folder")
        found = (path for path in root.rglob("[!.]*") if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file())
        names = sorted(Path(folder, path.relative_to(root)).as_posix() for path in found)
        built, errors = self.build_all({name: ClipOrigin(file=name) for name in names if name not in self}, progress)
        for clip in built:
            self.keep(clip)
        if errors:
            raise ClipError("\n".join(errors))
        for name in names:
            self.budget.add(name, self._clips[name], evictable=False)
        return [self._clips[name] for name in names]

    def unload(self, name: PathOrName) -> None:
        """Stop the clip's sounds and free its memory. A name that isn't loaded is ignored."""
        name = _name("name", name)
        with self._lock:
            self._on_unload(name)
            for key in self._keys_with(name):
                self._drop(key)
            self._forget(name)

    def __getitem__(self, name: PathOrName) -> Clip:
        if name not in self:
            raise ClipError(f"no clip named {name!r} is loaded{suggestion(name, self._clips)}")
        return self._clips[_name("name", name)]

    def __contains__(self, name: PathOrName) -> bool:
        return _name("name", name) in self._clips

    def __iter__(self) -> Iterator[Clip]:
        return iter(list(self._clips.values()))

    def __len__(self) -> int:
        return len(self._clips)

    # The rest is for the engine.

    def path_of(self, file: str) -> Path:
        return self.assets / portable_name(file)

    def origin_of(self, name: str) -> ClipOrigin:
        """What a name stands for: a loaded clip, a synth, or else a file."""
        if name in self._clips:
            return self._clips[name].origin
        return ClipOrigin(recipe=Recipe(name)) if name in tuple(Synth) else ClipOrigin(file=name)

    def exists(self, name: str) -> bool:
        file = None if name in self._clips else self.origin_of(name).file
        return file is None or os.path.isfile(self.path_of(file))

    def build(self, name: str, origin: ClipOrigin, opener: Opener | None = None) -> Clip:
        """Make a clip without keeping it. Any thread may call this."""
        stamp = file_stamp(self.path_of(origin.file)) if origin.file else None
        with ExitStack() as on_failure:
            if stamp and origin == ClipOrigin(file=name):
                on_failure.callback(self.damaged.add, name)
            reader = (opener or self._opener(name, origin))()
            on_failure.callback(reader.close)
            clip = Clip(name, reader, origin, self._renderer.sample_rate, self._renderer.mixer_lock)
            on_failure.pop_all()
        self.damaged.discard(name)
        clip.stamp = stamp
        return clip

    def edited(self) -> list[str]:
        """The clips whose files have changed since they were read."""
        return [c.name for c in self if c.origin.file and file_stamp(self.path_of(c.origin.file)) != c.stamp]

    def build_all(
        self, origins: dict[str, ClipOrigin], progress: Callable[[int, int], object] | None = None
    ) -> tuple[list[Clip], list[str]]:
        """The clips that could be made, and why the others couldn't."""
        futures = [self._workers.submit(self.build, name, origin) for name, origin in origins.items()]
        for done, _ in enumerate(as_completed(futures), 1):
            if progress:
                progress(done, len(futures))
        errors = [str(future.exception()) for future in futures if isinstance(future.exception(), ClipError)]
        return [future.result() for future in futures if not isinstance(future.exception(), ClipError)], errors

    def keep(self, clip: Clip, key: ClipKey | None = None, evictable: bool = False) -> Clip:
        with self._lock:
            if key is not None and not isinstance(key, str):
                self._derived[key] = clip
            else:
                in_memory = self._in_memory.get(clip.name) if clip.origin.in_memory else None
                self._forget(clip.name)
                self._clips[clip.name] = clip
                if in_memory:
                    self._in_memory[clip.name] = in_memory
            self.budget.add(key or clip.name, clip, evictable)
            if isinstance(clip.data, StreamedData):
                self.feeder.add(clip.data)
        return clip

    def fetch(self, key: ClipKey, wait: bool) -> Clip | None:
        """The clip, loaded now if `wait`. Otherwise it loads on another thread, and is None until it has."""
        clip = self._clips.get(key) if isinstance(key, str) else self._derived.get(key)
        if clip is not None:
            clip.last_used = self.budget.next_use()
            return clip
        future = self._loading.get(key)
        if future is None:
            if wait:
                return self.keep(self._builder(key)(), key, evictable=True)
            future = self._loading[key] = self._workers.submit(self._builder(key))
        if not (wait or future.done()):
            return None
        clip = self.keep(future.result(), key, evictable=True)
        self._loading.pop(key, None)
        return clip

    def preload(self, keys: Iterable[ClipKey]) -> None:
        """Load these on all cores, and wait for them and for any that were loading. Failures are left to `fetch`."""
        wanted = dict.fromkeys([*self._loading, *keys])
        for wait in (False, True):
            for key in wanted:
                with suppress(ClipError):
                    self.fetch(key, wait)
        self.forget_failures()

    def is_pinned(self, name: str) -> bool:
        return name in self._clips and name not in self.budget.evictable

    def note_idle(self, clip: Clip | None) -> None:
        """Its last sound has ended."""
        if clip:
            self.budget.note_use(clip)

    def evict(self, names_in_use: Callable[[], set[str]]) -> None:
        self.budget.evict(names_in_use, self._drop)

    def forget_failures(self) -> None:
        """Let files that failed to load be tried again."""
        self._loading = {key: job for key, job in self._loading.items() if not (job.done() and job.exception())}

    def close(self) -> None:
        self.feeder.close()
        for future in self._loading.values():
            future.cancel()
        self._loading = {}

    def _add_from_memory(self, name: str, opener: Opener, origin: ClipOrigin) -> Clip:
        clip = self.keep(self.build(name, origin, opener))
        self._in_memory[name] = opener
        return clip

    @property
    def _workers(self) -> ThreadPoolExecutor:
        """A forked process has none of its parent's threads."""
        if (process := os.getpid()) not in self._pools:
            self._pools[process] = ThreadPoolExecutor(os.cpu_count(), "audio_ecs loader")
        return self._pools[process]

    def _keys_with(self, name: str) -> list[ClipKey]:
        """The clip's own, and those of the clips that were made from it."""
        return [name, *(key for key in self._derived if name in names_in(key))]

    def _remove(self, key: ClipKey) -> Clip | None:
        self.budget.remove(key)
        return self._clips.pop(key, None) if isinstance(key, str) else self._derived.pop(key, None)

    def _drop(self, key: ClipKey) -> None:
        """Forget a clip that nothing plays, and close its file."""
        clip = self._remove(key)
        if clip and isinstance(clip.data, StreamedData):
            self.feeder.remove(clip.data)

    def _forget(self, name: str) -> None:
        """Sounds may still be playing what this forgets, so no file is closed."""
        for key in self._keys_with(name):
            self._remove(key)
        self._in_memory.pop(name, None)
        self._speller = None
        self._loading = {key: future for key, future in self._loading.items() if name not in names_in(key)}

    def _opener(self, name: str, origin: ClipOrigin) -> Opener:
        recipe, file = origin.recipe, origin.file
        if recipe is not None:
            return lambda: ArrayReader(synthesize(recipe, _SYNTH_RATE), _SYNTH_RATE, "generated")
        if file is not None:
            return lambda: open_reader(self.path_of(file), str(self.path_of(file)))
        if name not in self._in_memory:
            raise ClipError(f"{name!r} came from memory: add it first, with audio.clips.add({name!r}, ...)")
        return self._in_memory[name]

    def _build_named(self, name: str, origin: ClipOrigin) -> Clip:
        try:
            return self.build(name, origin)
        except ClipError as error:
            hint = ""
            if not self.exists(name):
                speller = self._speller = self._speller or Speller([*self._clips, *Synth])
                hint = speller.suggest(name)
            raise ClipError(f"{error}{hint}") from None

    def _builder(self, key: ClipKey) -> Callable[[], Clip]:
        if isinstance(key, str):
            origin = self.origin_of(key)
            return lambda: self._build_named(key, origin)
        if isinstance(key, Looped):
            origin = self.origin_of(key.name)
            start = origin.loop_start if key.start is None else key.start
            origin = replace(origin, loop_start=start, loop_end=origin.loop_end if key.end is None else key.end)
            return lambda: self.build(key.name, origin)
        openers = [self._opener(name, self.origin_of(name)) for name in key]
        return lambda: self.build(" + ".join(key), ClipOrigin(), lambda: _join(openers))


def file_stamp(path: Path) -> object:
    """Changes when the file does."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


def _join(openers: Iterable[Opener]) -> Reader:
    with ExitStack() as on_failure:
        parts = []
        for opener in openers:
            parts.append(opener())
            on_failure.callback(parts[-1].close)
        on_failure.pop_all()
    return JoinedReader(parts)
