"""Teach numba our `Struct` classes, and the annotations of their fields."""

import ctypes
import inspect
from functools import cache
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core.datamodel import models
from numba.core.imputils import lower_constant
from numba.extending import register_model, typeof_impl

from audio_ecs.native.structs import Struct, array_layout, c_type


def numba_type(annotation: Any) -> Any:
    """The type that a kernel sees for a field's or a parameter's annotation."""
    if annotation is type(None):
        return types.void
    if layout := array_layout(annotation):
        return types.Array(_type_of(layout.element), layout.dimensions, "C")
    return _type_of(c_type(annotation))


@cache
def _type_of(element: type) -> Any:
    return _StructType(element) if issubclass(element, Struct) else from_dtype(np.dtype(element))


class _StructType(types.Record):
    """numba's record type, freed from having a numpy equivalent so that its fields can be arrays."""

    def __init__(self, struct: type[Struct]) -> None:
        fields = [
            (name, {"type": numba_type(annotation), "offset": struct.offsets[name]})
            for name, annotation in inspect.get_annotations(struct).items()
        ]
        super().__init__(fields, ctypes.sizeof(struct), aligned=True)
        self.name = f"{struct.__module__}.{struct.__name__}"

    def __repr__(self) -> str:
        """numba formats types all the time, and its own spells out every nested field."""
        return self.name

    @property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype(f"V{self.size}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.name, ()


class _StructName(types.Dummy):
    """The type of a `Struct` class that is mentioned inside a kernel."""

    def __init__(self, record_type: _StructType) -> None:
        self.record_type = record_type
        super().__init__(f"class {record_type}")


register_model(_StructType)(models.RecordModel)
register_model(_StructName)(models.OpaqueModel)
typeof_impl.register(type(Struct))(lambda struct, _: _StructName(_type_of(struct)))
lower_constant(_StructName)(lambda context, *_: context.get_dummy_value())
