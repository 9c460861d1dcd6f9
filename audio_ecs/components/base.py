"""What every component shares: checked writes, and observers that are told of them."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform, get_args, get_type_hints

from pyglm import glm

from audio_ecs.components.kinds import Coordinates, Kind, is_finite
from audio_ecs.errors import AudioError, AudioValueError, UnknownFieldError, suggestion

C = TypeVar("C", bound="Component")

_new, _store = object.__new__, object.__setattr__
_POSITION = Coordinates()


class Observer:
    """Is told of each write that changes a component. If it raises an `AudioError`, the write is undone."""

    __slots__ = ()
    _levels: Any = None
    """For an `AudioSource`'s short cut: where its volume and its pitch go, in place of a call to `_on_write`."""
    _values: dict[str, Any]
    """With `_levels`, the component's own `vars`."""

    def _on_write(self, name: str) -> None:
        pass


class Callback(Observer):
    """An observer that calls a function with the field's name."""

    def __init__(self, function: Callable[[str], None]) -> None:
        self._function = function

    def _on_write(self, name: str) -> None:
        self._function(name)


class _Several(Observer):
    def __init__(self, *observers: Observer) -> None:
        self.by_id = {id(observer): observer for observer in observers}

    def _on_write(self, name: str) -> None:
        for observer in list(self.by_id.values()):
            observer._on_write(name)


_UNOBSERVED = Observer()


def observe(component: "Component", observer: Observer) -> None:
    """Adding the same observer again changes nothing. A copy of the component has no observers."""
    present = getattr(component, "_observer", _UNOBSERVED)
    if present is _UNOBSERVED:
        _set_observer(component, observer)
    elif type(present) is _Several:
        present.by_id[id(observer)] = observer
    elif present is not observer:
        _set_observer(component, _Several(present, observer))


def stop_observing(component: "Component", observer: Observer) -> None:
    present = getattr(component, "_observer", _UNOBSERVED)
    if present is observer:
        _set_observer(component, _UNOBSERVED)
    elif type(present) is _Several:
        present.by_id.pop(id(observer), None)


def checked(label: str, kind: Kind, value: Any) -> Any:
    """Check an argument as a field of that kind would be."""
    try:
        return kind.check(value)
    except ValueError as problem:
        raise AudioValueError(f"{label} {problem} (got {value!r:.80})") from None


def finite_position(label: str, value: Any) -> glm.vec3:
    """A checked copy."""
    try:
        position = _POSITION.check(value)
    except ValueError:
        position = checked(label, _POSITION, value)
    if not is_finite(position):
        raise AudioValueError(f"{label} must be finite (got {value!r})")
    return glm.vec3(position) if position is value else position


class Component:
    """The base of the library's dataclasses."""

    __slots__ = ("__dict__", "__weakref__", "_observer")  # `vars` holds the fields that were set, and nothing else
    __dataclass_fields__: ClassVar[dict[str, Any]]
    kinds: ClassVar[dict[str, Kind]] = {}
    _checks: ClassVar[dict[str, Callable[[Any], Any]]]
    _positional: ClassVar[tuple[str, ...]]
    _required: ClassVar[tuple[str, ...]]
    _factories: ClassVar[tuple[tuple[str, Callable[[], Any]], ...]]
    _is_polled: ClassVar[bool] = False

    def __init__(self, *args: Any, **fields: Any) -> None:
        # Defaults stay on the class, so building a component costs only what was given.
        if args:
            self._name_arguments(args, fields)
        self._take(fields)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """As the constructor, but faster. The dict becomes the component's own."""
        self = _new(cls)
        self._take(fields)
        return self

    def _take(self, fields: dict[str, Any]) -> None:
        checks = self._checks
        for name, value in fields.items():
            try:
                fields[name] = checks[name](value)
            except (KeyError, ValueError):
                self.check_field(name, value)  # which raises, unless it is a subclass's own field
        for name in self._required:
            if name not in fields:
                raise UnknownFieldError(f"{type(self).__name__} needs a value for {name!r}")
        for name, factory in self._factories:
            if name not in fields:
                fields[name] = factory()
        _set_observer(self, _UNOBSERVED)
        if self._is_polled:  # one at a time, Python stores them more compactly, and reads them faster
            for name, value in fields.items():
                _store(self, name, value)
        else:
            _set_fields(self, fields)
        self.check_together()

    def __getstate__(self) -> dict[str, Any]:
        """The fields that were set, some of which a game's subclass may keep in slots."""
        slots = self.__dataclass_fields__.keys() & set(vars(type(self)).get("__slots__", ()))
        return vars(self) | {name: getattr(self, name) for name in slots}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        _set_observer(self, _UNOBSERVED)
        for name, value in fields.items():
            _store(self, name, value)

    def _name_arguments(self, args: tuple[Any, ...], fields: dict[str, Any]) -> None:
        names = self._positional
        if len(args) == 1 and names and names[0] not in fields:
            fields[names[0]] = args[0]
            return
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
            observer = getattr(self, "_observer", _UNOBSERVED)  # a game's subclass may have its own constructor
            if observer is _UNOBSERVED:
                _store(self, name, value)
                return
            previous = getattr(self, name, None)
            _store(self, name, value)
            if not (previous is value or (type(value) in (float, int, str) and previous == value)):
                try:
                    observer._on_write(name)
                except AudioError:
                    _store(self, name, previous)
                    raise


_set_observer, _set_fields = (vars(Component)[slot].__set__ for slot in ("_observer", "__dict__"))


class Tunable(Component):
    """A part of the set-up, which a game may keep as a constant or go on writing to. Loading must tell which."""

    __slots__ = ("_written_to",)

    @property
    def was_written_to(self) -> bool:
        return hasattr(self, "_written_to")

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            _store(self, "_written_to", True)


write_quietly: Callable[[Component, str, Any], None] = _store
"""Store a value that the engine already knows of, without checking it or telling observers."""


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
