"""What every component shares: checked writes, and the one mechanism that reports them."""

import dataclasses
import inspect
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, dataclass_transform, get_args, get_type_hints

from audio_ecs.components.kinds import Kind
from audio_ecs.errors import AudioError, AudioValueError, UnknownFieldError, suggestion

T = TypeVar("T")
C = TypeVar("C", bound="Component")

_store = object.__setattr__


class Watcher(Generic[T]):
    """Hears writes that change the components it watches, which are of these classes.
    They hold no reference to it.

    `targets` maps a component's `id` to whatever `on_write` should receive with the field's name. Whoever
    adds an entry keeps the component alive until it is removed. If `on_write` raises an `AudioError`, the write
    is undone.
    """

    def __init__(self, on_write: Callable[[T, str], None], *classes: type["Component"]) -> None:
        self.targets: dict[int, T] = {}
        self.on_write = on_write
        for cls in classes:
            cls._watchers = (*(other for other in cls._watchers if other() is not None), weakref.ref(self))


def checked(label: str, kind: Kind, value: Any) -> Any:
    """Check an argument as a field of that kind would be."""
    try:
        return kind.check(value)
    except ValueError as problem:
        raise AudioValueError(f"{label} {problem} (got {value!r:.80})") from None


class Component:
    """The base of the library's dataclasses."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    kinds: ClassVar[dict[str, Kind]] = {}
    _watchers: ClassVar[tuple["weakref.ref[Watcher[Any]]", ...]] = ()
    _checks: ClassVar[dict[str, Callable[[Any], Any]]]
    _positional: ClassVar[tuple[str, ...]]
    _required: ClassVar[tuple[str, ...]]
    _factories: ClassVar[tuple[tuple[str, Callable[[], Any]], ...]]

    def __init__(self, *args: Any, **fields: Any) -> None:
        # Defaults stay on the class, so building a component costs only what was given.
        checks = self._checks
        if len(args) == 1 and self._positional and self._positional[0] not in fields:
            fields[self._positional[0]] = args[0]
        elif args:
            self._name_arguments(args, fields)
        for name, value in fields.items():
            try:
                _store(self, name, checks[name](value))
            except (KeyError, ValueError):
                _store(self, name, self.check_field(name, value))
        for name in self._required:
            if name not in fields:
                raise UnknownFieldError(f"{type(self).__name__} needs a value for {name!r}")
        for name, factory in self._factories:
            if name not in fields:
                _store(self, name, factory())
        self.check_together()

    def _name_arguments(self, args: tuple[Any, ...], fields: dict[str, Any]) -> None:
        names = self._positional
        if len(args) > len(names):
            raise UnknownFieldError(f"{type(self).__name__} takes {len(names)} fields by position; name the others")
        for name, value in zip(names, args, strict=False):
            if name in fields:
                raise UnknownFieldError(f"{type(self).__name__}.{name} was given twice")
            fields[name] = value

    def check_together(self) -> None:
        """Raise if the fields given to the constructor contradict each other."""

    def check_all(self) -> None:
        """Check every field again, as its lists and dicts may have been edited in place."""
        for name in self.kinds:
            value = getattr(self, name)
            if (converted := self.check_field(name, value)) is not value and converted != value:
                _store(self, name, converted)
        self.check_together()

    @classmethod
    def check_field(cls, name: str, value: Any) -> Any:
        """The value that writing this field would store."""
        if name in cls.kinds:
            return checked(f"{cls.__name__}.{name}", cls.kinds[name], value)
        if name in cls.__dataclass_fields__:
            return value
        units = " (times are in seconds)" * name.endswith("_ms")
        raise UnknownFieldError(f"{cls.__name__} has no field {name!r}{units}{suggestion(name, cls.kinds)}")

    if not TYPE_CHECKING:  # or type checkers would let misspelt fields through

        def __setattr__(self, name, value):
            try:
                value = self._checks[name](value)
            except (KeyError, ValueError):
                value = self.check_field(name, value)
            if not self._watchers:
                _store(self, name, value)
                return
            previous = getattr(self, name, None)
            _store(self, name, value)
            if previous is value or (type(value) in (float, int, str) and previous == value):
                return
            for reference in self._watchers:
                watcher = reference()
                if watcher is not None and (target := watcher.targets.get(id(self))) is not None:
                    try:
                        watcher.on_write(target, name)
                    except AudioError:
                        _store(self, name, previous)
                        raise


class Tunable(Component):
    """A part of the set-up, which a game may keep as a constant or go on writing to. Loading must tell which."""

    @property
    def was_written_to(self) -> bool:
        return id(self) in _written_to

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            if id(self) not in _written_to:
                _written_to[id(self)] = self


_written_to: weakref.WeakValueDictionary[int, Tunable] = weakref.WeakValueDictionary()

write_quietly: Callable[[Component, str, Any], None] = _store
"""Store a value that the engine already knows of."""


@dataclass_transform(field_specifiers=(dataclasses.field,))
def component(cls: type[C]) -> type[C]:
    """Make a `Component` subclass a dataclass whose fields are checked by the kinds in their annotations."""
    cls = dataclasses.dataclass(cls)
    signature = inspect.signature(cls)
    del cls.__init__
    cls.__signature__ = signature  # type: ignore[attr-defined]
    fields, hints = dataclasses.fields(cls), get_type_hints(cls, include_extras=True)
    cls.kinds = {field.name: get_args(hints[field.name])[-1] for field in fields}
    cls._checks = {name: kind.check for name, kind in cls.kinds.items()}
    cls._positional = tuple(field.name for field in fields if not field.kw_only)
    cls._factories = tuple((f.name, f.default_factory) for f in fields if f.default_factory is not dataclasses.MISSING)
    cls._required = tuple(f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING)
    return cls
