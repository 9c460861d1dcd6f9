"""Records with named fields that Python and kernels share.

A `Struct` is declared like a dataclass. Python sees a ctypes structure; a kernel sees the same memory by
reference. Array fields point to numpy arrays (or a `Table` of structs), which assignment keeps alive.
"""

import ctypes
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, register_model, typeof_impl, unbox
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

_PLAIN_TYPES = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.void}


def numba_type(annotation: Any) -> Any:
    """The type that a kernel sees for a field's or a parameter's annotation."""
    if isinstance(annotation, _StructClass):
        return annotation.record_type
    if get_origin(annotation) is Table:
        return types.Array(get_args(annotation)[0].record_type, 1, "C")
    if get_origin(annotation) is Annotated:
        _, element, *dimensions = get_args(annotation)
        scalar = from_dtype(np.dtype(element))
        return types.Array(scalar, dimensions[0], "C") if dimensions else scalar
    return _PLAIN_TYPES[annotation]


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


def _array_property(header_field: Any, kind: Any) -> property:
    def assign(owner: Any, value: Any) -> None:
        array = value.memory if isinstance(value, Table) else value
        right_element = isinstance(value, Table) or from_dtype(array.dtype) == kind.dtype
        assert right_element and array.ndim == kind.ndim and array.flags.c_contiguous
        layout = (array.size, array.itemsize, array.ctypes.data, array.shape, array.strides)
        header_field.__set__(owner, _array_header(kind.ndim)(None, value, *layout))

    return property(lambda owner: header_field.__get__(owner).parent, assign)


class _StructType(types.Record):  # type: ignore[misc]
    """numba's record type, freed from having a numpy equivalent so that its fields can be arrays."""

    def __init__(self, name: str, fields: list[Any], size: int) -> None:
        super().__init__(fields, size, aligned=True)
        self.name = name

    def __repr__(self) -> str:
        """numba formats types all the time, and its own spells out every nested field."""
        return str(self.name)

    @property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype(f"V{self.size}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.name, ()


register_model(_StructType)(models.RecordModel)


@unbox(_StructType)  # type: ignore[untyped-decorator]
def _unbox_struct(kind: _StructType, struct: Any, emit: Any) -> Any:
    buffer = emit.pyapi.alloca_buffer()
    failed = cgutils.is_not_null(emit.builder, emit.pyapi.get_buffer(struct, buffer))
    start = emit.builder.load(emit.builder.bitcast(buffer, emit.context.get_value_type(kind).as_pointer()))
    return NativeValue(start, is_error=failed, cleanup=lambda: emit.pyapi.release_buffer(buffer))


if TYPE_CHECKING:
    _CStructClass = type
else:
    _CStructClass = type(ctypes.Structure)


class _StructClass(_CStructClass):
    record_type: Any
    dtype: np.dtype[np.void]

    def __init__(cls, *args: Any) -> None:
        super().__init__(*args)
        hints = get_type_hints(cls, include_extras=True)
        if not hints:
            return
        kinds = {name: numba_type(hint) for name, hint in hints.items()}
        arrays = {name: kind for name, kind in kinds.items() if isinstance(kind, types.Array)}
        scalars = {
            name: hint if isinstance(hint, _StructClass) else get_args(hint)[1]
            for name, hint in hints.items()
            if name not in arrays
        }
        cls._fields_ = [(name, scalars.get(name) or _array_header(arrays[name].ndim)) for name in hints]
        offsets, size = {name: getattr(cls, name).offset for name in hints}, ctypes.sizeof(cls)  # type: ignore[arg-type]
        fields = [(name, {"type": kinds[name], "offset": offsets[name]}) for name in hints]
        cls.record_type = _StructType(f"{cls.__module__}.{cls.__name__}", fields, size)
        cls.dtype = np.dtype(
            {
                "names": list(scalars),
                "formats": [getattr(scalar, "dtype", scalar) for scalar in scalars.values()],
                "offsets": [offsets[name] for name in scalars],
                "itemsize": size,
            }
        )
        for name, kind in arrays.items():
            setattr(cls, name, _array_property(getattr(cls, name), kind))


if TYPE_CHECKING:

    class Struct(ctypes.Structure, metaclass=type(ctypes.Structure)):  # type: ignore[metaclass]
        dtype: np.dtype[np.void]

else:

    class Struct(ctypes.Structure, metaclass=_StructClass):
        """Fields start at zero, and can be given to the constructor by name."""


S = TypeVar("S", bound=Struct)


class Table(Generic[S]):
    """An array of structs. `table[i]` is a live view of one; `memory` is a numpy view of their scalar fields."""

    def __init__(self, struct: type[S], length: int, start_with: "Table[S] | None" = None) -> None:
        rows: Any = (struct * length)()
        self.rows = rows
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


class StructName(types.Dummy):  # type: ignore[misc]
    """The type of a Struct class mentioned inside a kernel."""

    def __init__(self, record_type: Any) -> None:
        self.record_type = record_type
        super().__init__(f"class {record_type}")


register_model(StructName)(models.OpaqueModel)
typeof_impl.register(_StructClass)(lambda struct, _: StructName(struct.record_type))
lower_constant(StructName)(lambda context, *_: context.get_dummy_value())
