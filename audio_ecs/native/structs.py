"""Records with named fields that Python and kernels share.

A `Struct` is declared like a dataclass. Python sees a ctypes structure; a kernel sees the same memory by
reference. Array fields point to numpy arrays (or a `Table` of structs), which assignment keeps alive.
"""

import ctypes
import inspect
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, NamedTuple, TypeVar, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

F32 = Annotated[float, ctypes.c_float]
F64 = Annotated[float, ctypes.c_double]
I32 = Annotated[int, ctypes.c_int32]
I64 = Annotated[int, ctypes.c_int64]
Flag = Annotated[bool, ctypes.c_bool]

# Arrays are contiguous, and annotated with their element and number of dimensions.
Floats = Annotated[NDArray[np.float32], np.float32, 1]
FloatRows = Annotated[NDArray[np.float32], np.float32, 2]
Doubles = Annotated[NDArray[np.float64], np.float64, 1]
Ints = Annotated[NDArray[np.int64], np.int64, 1]

_PLAIN_TYPES = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}


class ArrayLayout(NamedTuple):
    element: type  # a numpy scalar type, or a `Struct`
    dimensions: int


def array_layout(annotation: Any) -> ArrayLayout | None:
    """None unless this is the annotation of an array or a `Table`."""
    arguments = get_args(annotation)
    if get_origin(annotation) is Table:
        return ArrayLayout(arguments[0], 1)
    return ArrayLayout(*arguments[1:]) if len(arguments) == 3 else None


def c_type(annotation: Any) -> Any:
    """The ctypes type for a field's or a parameter's annotation."""
    if isinstance(annotation, type):
        return _PLAIN_TYPES.get(annotation, annotation)
    layout = array_layout(annotation)
    return _array_header(layout.dimensions) if layout else get_args(annotation)[1]


@cache
def _array_header(dimensions: int) -> Any:
    """How numba lays out an array value. `parent` also makes ctypes keep the array alive."""
    size, sizes = ctypes.c_ssize_t, ctypes.c_ssize_t * dimensions
    fields: list[Any] = [
        ("meminfo", ctypes.c_void_p),
        ("parent", ctypes.py_object),
        ("items", size),
        ("item_size", size),
    ]
    fields += [("data", ctypes.c_void_p), ("shape", sizes), ("strides", sizes)]
    return type("ArrayHeader", (ctypes.Structure,), {"_fields_": fields})


def _array_property(header_field: Any, layout: ArrayLayout) -> property:
    header = _array_header(layout.dimensions)

    def assign(owner: Any, value: Any) -> None:
        array, element = (value.memory, value.struct) if isinstance(value, Table) else (value, value.dtype)
        assert element == layout.element and array.ndim == layout.dimensions and array.flags.c_contiguous
        sizes = (array.size, array.itemsize, array.ctypes.data, array.shape, array.strides)
        header_field.__set__(owner, header(None, value, *sizes))

    return property(lambda owner: header_field.__get__(owner).parent, assign)


if TYPE_CHECKING:
    _CStructClass = type
else:
    _CStructClass = type(ctypes.Structure)


class _StructClass(_CStructClass):
    def __init__(cls, *args: Any) -> None:
        super().__init__(*args)
        annotations = inspect.get_annotations(cls)
        if not annotations:
            return
        c_types = {name: c_type(annotation) for name, annotation in annotations.items()}
        cls._fields_ = list(c_types.items())
        cls.offsets = {name: getattr(cls, name).offset for name in annotations}
        for name, annotation in annotations.items():
            if layout := array_layout(annotation):
                setattr(cls, name, _array_property(getattr(cls, name), layout))
                del c_types[name]
        cls.dtype = np.dtype(  # type: ignore[call-overload]
            {
                "names": list(c_types),
                "formats": [getattr(scalar, "dtype", scalar) for scalar in c_types.values()],
                "offsets": [cls.offsets[name] for name in c_types],
                "itemsize": ctypes.sizeof(cls),  # type: ignore[arg-type]
            }
        )


if TYPE_CHECKING:

    class Struct(ctypes.Structure, metaclass=type(ctypes.Structure)):  # type: ignore[metaclass]
        dtype: np.dtype[np.void]
        offsets: dict[str, int]

else:

    class Struct(ctypes.Structure, metaclass=_StructClass):
        """Fields start at zero, and can be given to the constructor by name."""


S = TypeVar("S", bound=Struct)


class Table(Generic[S]):
    """An array of structs. `table[i]` is a live view of one; `memory` is a numpy view of their scalar fields."""

    def __init__(self, struct: type[S], length: int, start_with: "Table[S] | None" = None) -> None:
        rows: Any = (struct * length)()
        self.struct, self.rows = struct, rows
        self.memory: NDArray[np.void] = np.frombuffer(self.rows, struct.dtype)
        if start_with is not None:
            ctypes.memmove(self.rows, start_with.rows, min(ctypes.sizeof(self.rows), ctypes.sizeof(start_with.rows)))

    def __getitem__(self, index: int) -> S:
        return self.rows[index]  # type: ignore[no-any-return]

    def __setitem__(self, index: int, value: S) -> None:
        self.rows[index] = value

    def __iter__(self) -> Iterator[S]:
        return iter(self.rows)  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self.rows)
