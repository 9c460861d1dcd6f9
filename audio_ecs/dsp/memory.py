"""Addresses, calls through them, and atomic words: what kernels need and numba lacks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic

from audio_ecs.dsp.structs import Floats, Ints, S


def intrinsic(typer: Callable[..., Any]) -> Any:
    """numba's decorator, typed. `typer` returns a signature and a function that emits LLVM for it."""
    return numba_intrinsic(typer)


def element_pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any, count: int = 1) -> Any:
    """The address of `count` elements of an array, checked only when numba's bounds checking is on."""
    header = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, edge, header.nitems)
    return builder.gep(header.data, [index], inbounds=True)


if TYPE_CHECKING:

    def view(struct: type[S], address: int) -> S:
        """The struct at an address."""

    def floats_at(address: int, length: int) -> Floats:
        """The float32 array at an address."""

    def address_of(array: Floats) -> int: ...

    def call(address: int, arguments: tuple[Any, ...]) -> None:
        """Call a `callback` or a C function. The arguments must have exactly its types."""

    def prefetch(address: int) -> None:
        """Ask for a cache line ahead of time. Any address is harmless."""

    def load(words: Ints, index: int) -> int:
        """Read a word shared between threads, and see all that was written before it."""

    def swap(words: Ints, index: int, value: int) -> int:
        """Replace a word shared between threads, and return what it held."""

else:

    @intrinsic
    def view(_, struct, address):
        record = struct.record_type
        return record(struct, types.int64), lambda c, b, _, args: b.inttoptr(args[1], c.get_value_type(record))

    @intrinsic
    def floats_at(_, address, length):
        kind = types.float32[::1]

        def emit(context, builder, _, args):
            from numba.np.arrayobj import populate_array  # slow, and a launch with a warm cache doesn't need it

            array, size = context.make_array(kind)(context, builder), context.get_constant(types.intp, 4)
            data = builder.inttoptr(args[0], array.data.type)
            return populate_array(array, data, [args[1]], [size], size, None)._getvalue()

        return kind(types.int64, types.intp), emit

    @intrinsic
    def address_of(_, array):
        def emit(context, builder, _, args):
            return builder.ptrtoint(context.make_array(array)(context, builder, args[0]).data, ir.IntType(64))

        return types.int64(array), emit

    @intrinsic
    def call(_, address, arguments):
        def emit(context, builder, _, args):
            values = cgutils.unpack_tuple(builder, args[1])
            function = ir.FunctionType(ir.VoidType(), [value.type for value in values])
            builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

        return types.void(types.int64, arguments), emit

    @intrinsic
    def prefetch(_, address):
        def emit(context, builder, _, args):
            word = ir.IntType(32)
            signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
            function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
            for_reading, second_level, data = word(0), word(2), word(1)
            builder.call(function, [builder.inttoptr(args[0], cgutils.voidptr_t), for_reading, second_level, data])

        return types.void(types.int64), emit

    @intrinsic
    def load(_, words, index):
        def emit(context, builder, _, args):
            return builder.load_atomic(element_pointer(context, builder, words, *args), "acquire", 8)

        return types.int64(words, types.intp), emit

    @intrinsic
    def swap(_, words, index, value):
        def emit(context, builder, _, args):
            return builder.atomic_rmw("xchg", element_pointer(context, builder, words, *args[:2]), args[2], "acq_rel")

        return types.int64(words, types.intp, types.int64), emit
