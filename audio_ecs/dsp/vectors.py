"""Four float32 lanes as one value inside kernels. This is portable LLVM: NEON on Arm, SSE on x86.

`Quad`s add, subtract and multiply with the usual operators.
"""

import operator
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from audio_ecs.dsp.memory import element_pointer, intrinsic
from audio_ecs.dsp.structs import Floats

if TYPE_CHECKING:

    class Quad:
        def __add__(self, other: "Quad") -> "Quad": ...
        def __sub__(self, other: "Quad") -> "Quad": ...
        def __mul__(self, other: "Quad") -> "Quad": ...

    def quad(a: float, b: float, c: float, d: float) -> Quad: ...

    def splat(value: float) -> Quad:
        """The same value in every lane."""

    def lane(values: Quad, index: int) -> float: ...

    def load4(array: Floats, index: int) -> Quad:
        """`array[index : index + 4]`, at any alignment."""

    def store4(array: Floats, index: int, values: Quad) -> None: ...

    def evens(a: Quad, b: Quad) -> Quad:
        """Lanes 0 and 2 of `a`, then of `b`."""

    def odds(a: Quad, b: Quad) -> Quad:
        """Lanes 1 and 3 of `a`, then of `b`."""

    def louder(a: Quad, b: Quad) -> Quad:
        """The greater of `a` and the magnitude of `b`, lane by lane."""

else:
    Quad = Any
    _VECTOR = ir.VectorType(ir.FloatType(), 4)

    class _QuadType(types.Type):
        pass

    _QUAD = _QuadType("Quad")
    register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))

    def _define_operator(operation, instruction):
        type_callable(operation)(lambda _: lambda a, b: _QUAD if a == b == _QUAD else None)
        lower_builtin(operation, _QuadType, _QuadType)(
            lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=["contract"])
        )

    for _name in ("add", "sub", "mul"):
        _define_operator(getattr(operator, _name), f"f{_name}")
        _define_operator(getattr(operator, f"i{_name}"), f"f{_name}")

    def _from_lanes(builder, values):
        vector = _VECTOR(ir.Undefined)
        for index, value in enumerate(values):
            vector = builder.insert_element(vector, value, ir.IntType(32)(index))
        return vector

    def _pointer(context, builder, array, args):
        return builder.bitcast(element_pointer(context, builder, array, args[0], args[1], 4), _VECTOR.as_pointer())

    def _shuffle(*lanes):
        mask = ir.VectorType(ir.IntType(32), 4)(list(lanes))
        return _QUAD(_QUAD, _QUAD), lambda _, builder, __, args: builder.shuffle_vector(*args, mask)

    @intrinsic
    def quad(_, a, b, c, d):
        return _QUAD(*[types.float32] * 4), lambda _, builder, __, args: _from_lanes(builder, args)

    @intrinsic
    def splat(_, value):
        return _QUAD(types.float32), lambda _, builder, __, args: _from_lanes(builder, [args[0]] * 4)

    @intrinsic
    def lane(_, values, index):
        return types.float32(_QUAD, types.intp), lambda _, builder, __, args: builder.extract_element(*args)

    @intrinsic
    def load4(_, array, index):
        def emit(context, builder, _, args):
            return builder.load(_pointer(context, builder, array, args), align=4, typ=_VECTOR)

        return _QUAD(array, types.intp), emit

    @intrinsic
    def store4(_, array, index, values):
        def emit(context, builder, _, args):
            builder.store(args[2], _pointer(context, builder, array, args), align=4)

        return types.void(array, types.intp, _QUAD), emit

    @intrinsic
    def evens(_, a, b):
        return _shuffle(0, 2, 4, 6)

    @intrinsic
    def odds(_, a, b):
        return _shuffle(1, 3, 5, 7)

    @intrinsic
    def louder(_, a, b):
        def emit(context, builder, _, args):
            negated = builder.fneg(args[1])
            size = builder.select(builder.fcmp_ordered(">", negated, args[1], flags=["fast"]), negated, args[1])
            return builder.select(builder.fcmp_ordered(">", size, args[0]), size, args[0])

        return _QUAD(_QUAD, _QUAD), emit
