"""The LLVM behind what `audio_ecs.native.memory` and `audio_ecs.native.vectors` declare.

numba calls each function here with its arguments' types. It returns a signature, and a function that emits the code.
"""

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

Definition: TypeAlias = tuple[Any, Callable[[Any, Any, Any, Any], Any]]


def _element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int = 1) -> Any:
    """The address of `count` elements of an array, which is checked only in a build with bounds checks."""
    header = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, edge, header.nitems)
    return builder.gep(header.data, [index], inbounds=True)


# Memory


def view(_: Any, struct: Any, address: Any) -> Definition:
    record = struct.record_type
    return record(struct, types.int64), lambda c, builder, _, args: builder.inttoptr(args[1], c.get_value_type(record))


def floats_at(_: Any, address: Any, length: Any) -> Definition:
    kind = types.float32[::1]

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array, size = context.make_array(kind)(context, builder), context.get_constant(types.intp, 4)
        data = builder.inttoptr(args[0], array.data.type)
        return populate_array(array, data, [args[1]], [size], size, None)._getvalue()

    return kind(types.int64, types.intp), emit


def address_of(_: Any, array: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, ir.IntType(64))

    return types.int64(array), emit


def call(_: Any, address: Any, arguments: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        values = cgutils.unpack_tuple(builder, args[1])
        function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.void(types.int64, arguments), emit


def prefetch(_: Any, address: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        word = ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        for_reading, second_level, data = word(0), word(2), word(1)
        builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), for_reading, second_level, data])

    return types.void(types.int64), emit


def load(_: Any, words: Any, index: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(_element_pointer(context, builder, words, *args), "acquire", 8)

    return types.int64(words, types.intp), emit


def swap(_: Any, words: Any, index: Any, value: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.atomic_rmw("xchg", _element_pointer(context, builder, words, *args[:2]), args[2], "acq_rel")

    return types.int64(words, types.intp, types.int64), emit


# Vectors


class _QuadType(types.Type):
    pass


_QUAD, _VECTOR = _QuadType("Quad"), ir.VectorType(ir.FloatType(), 4)
register_model(_QuadType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _define_operator(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _QUAD if a == b == _QUAD else None)
    lower_builtin(operation, _QuadType, _QuadType)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=["contract"])
    )


for _name in ("add", "sub", "mul"):
    _define_operator(getattr(operator, _name), f"f{_name}")
    _define_operator(getattr(operator, f"i{_name}"), f"f{_name}")


def _from_lanes(builder: Any, values: Iterable[Any]) -> Any:
    vector = _VECTOR(ir.Undefined)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, ir.IntType(32)(index))
    return vector


def _quad_pointer(context: Any, builder: Any, array: Any, args: Sequence[Any]) -> Any:
    return builder.bitcast(_element_pointer(context, builder, array, args[0], args[1], 4), _VECTOR.as_pointer())


def _shuffle(*lanes: int) -> Definition:
    mask = ir.VectorType(ir.IntType(32), 4)(list(lanes))
    return _QUAD(_QUAD, _QUAD), lambda _, builder, __, args: builder.shuffle_vector(*args, mask)


def quad(_: Any, a: Any, b: Any, c: Any, d: Any) -> Definition:
    return _QUAD(*[types.float32] * 4), lambda _, builder, __, args: _from_lanes(builder, args)


def splat(_: Any, value: Any) -> Definition:
    return _QUAD(types.float32), lambda _, builder, __, args: _from_lanes(builder, [args[0]] * 4)


def lane(_: Any, values: Any, index: Any) -> Definition:
    return types.float32(_QUAD, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


def load4(_: Any, array: Any, index: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_quad_pointer(context, builder, array, args), align=4, typ=_VECTOR)

    return _QUAD(array, types.intp), emit


def store4(_: Any, array: Any, index: Any, values: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _quad_pointer(context, builder, array, args), align=4)

    return types.void(array, types.intp, _QUAD), emit


def evens(_: Any, a: Any, b: Any) -> Definition:
    return _shuffle(0, 2, 4, 6)


def odds(_: Any, a: Any, b: Any) -> Definition:
    return _shuffle(1, 3, 5, 7)


def louder(_: Any, a: Any, b: Any) -> Definition:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        negated = builder.fneg(args[1])
        size = builder.select(builder.fcmp_ordered(">", negated, args[1], flags=["fast"]), negated, args[1])
        return builder.select(builder.fcmp_ordered(">", size, args[0]), size, args[0])

    return _QUAD(_QUAD, _QUAD), emit
