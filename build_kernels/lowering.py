"""Have numba turn the kernels into one module of LLVM's IR, with a C function for each entry."""

from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Any, ClassVar

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from audio_ecs.native.kernels import Intrinsic, Kernel, entry
from audio_ecs.native.library import MANIFEST_START
from build_kernels import intrinsics
from build_kernels.struct_types import numba_type

_OPTIONS = {
    "nopython": True,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,  # numba's runtime, without which nothing can allocate
    "error_model": "numpy",  # dividing by zero gives infinity, and doesn't raise
    "fastmath": {"contract", "nsz", "arcp"},  # no reassociation and no assumptions about NaN: kernels test for it
}


class _Collector(JITCodeLibrary):
    """Keeps the IR of every function, where numba would optimise it for this machine and make machine code of it."""

    modules: ClassVar[list[llvm.ModuleRef]] = []

    def add_llvm_module(self, module: llvm.ModuleRef) -> None:
        self.modules.append(module)

    def finalize(self) -> None:
        self._finalized = True


def _stop_at_ir() -> None:
    """This covers numba's own functions too, such as its `min`, which it compiles as kernels use them."""
    context = cpu_target.target_context
    rtsys.initialize(context)  # numba runs some of what it compiles here, so it comes first
    context.codegen()._library_class = _Collector
    # numba knows a compiled function by a built-in that would run it. Any built-in will do, if each is a new one.
    context.get_executable = lambda *_: object().__sizeof__


class _Dispatcher(CPUDispatcher):
    def get_call_template(self, args: tuple[Any, ...], kws: dict[str, Any]) -> Any:
        """Or each constant argument, and each counter that starts at 0, would have a copy compiled for it."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


def lower(modules: list[ModuleType], manifest: Mapping[str, str], bounds_checks: bool) -> llvm.ModuleRef:
    """Only the entries and the manifest keep their names. This leaves numba and the modules unfit for other use."""
    _stop_at_ir()

    @cache
    def compilable(marked: Kernel | Intrinsic) -> Any:
        if isinstance(marked, Intrinsic):
            return intrinsic(getattr(intrinsics, marked.name))
        options = _OPTIONS | {"forceinline": marked.inline, "boundscheck": bounds_checks}
        return _Dispatcher(marked.function, locals={}, targetoptions=options)

    # numba looks up what a kernel calls among its module's globals, so each marker there is swapped.
    entries: dict[str, entry[..., Any]] = {}
    called: set[_Dispatcher] = (
        set()
    )  # left to itself, LLVM merges hot loops into callers that have no registers to spare
    for module in modules:
        for name, value in list(vars(module).items()):
            if isinstance(value, Kernel | Intrinsic):
                setattr(module, name, compilable(value))
            if type(value) is Kernel and not value.inline:
                called.add(compilable(value))
            if isinstance(value, entry):
                entries[value.symbol] = value

    interface = cpu_target.target_context.create_module("kernels")
    for exported in entries.values():
        _add_c_function(interface, exported, compilable(exported), bounds_checks)
    public = {*entries, _add_manifest(interface, manifest)}

    whole = llvm.parse_assembly(str(interface))
    for part in _Collector.modules:
        whole.link_in(part)
    for dispatcher in called:
        for overload in dispatcher.overloads.values():
            whole.get_function(overload.fndesc.llvm_func_name).add_function_attribute("noinline")
    for value in (*whole.functions, *whole.global_variables):
        if not (value.is_declaration or value.name in public):
            value.linkage = "internal"
    return whole


def _add_c_function(module: ir.Module, exported: entry[..., Any], dispatcher: _Dispatcher, bounds_checks: bool) -> None:
    """numba's own functions return a status, and give their result through a pointer."""
    context, (parameters, result) = cpu_target.target_context, exported.annotations
    signature = numba_type(result)(*map(numba_type, parameters))
    if any(isinstance(kind, types.Array) for kind in signature.args):
        raise TypeError(f"{exported.symbol} is an entry, so its arrays must be fields of a struct")
    dispatcher.compile(signature)
    compiled = context.declare_function(module, dispatcher.overloads[signature.args].fndesc)

    returns = signature.return_type != types.void
    c_result = context.get_argument_type(signature.return_type) if returns else ir.VoidType()
    c_signature = ir.FunctionType(c_result, [context.get_argument_type(kind) for kind in signature.args])
    function = ir.Function(module, c_signature, exported.symbol)
    builder = ir.IRBuilder(function.append_basic_block())
    values = [context.get_argument_value(builder, *pair) for pair in zip(signature.args, function.args, strict=True)]
    status, value = context.call_conv.call_function(builder, compiled, signature.return_type, signature.args, values)
    if bounds_checks:
        with builder.if_then(status.is_error, likely=False):
            _abort(builder, f"{exported.symbol} indexed outside an array")
    if returns:
        builder.ret(context.get_value_as_argument(builder, signature.return_type, value))
    else:
        builder.ret_void()


def _abort(builder: ir.IRBuilder, message: str) -> None:
    """An entry may run on the device's thread, where there is nobody to raise to."""

    def call_c(name: str, *arguments: ir.Value) -> None:
        signature = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)

    call_c("puts", cpu_target.target_context.insert_const_string(builder.module, message))
    call_c("fflush", cgutils.voidptr_t(None))
    call_c("abort")


def _add_manifest(module: ir.Module, manifest: Mapping[str, str]) -> str:
    lines = "".join(f"{checksum} {path}\n" for path, checksum in manifest.items())
    text = cgutils.make_bytearray(MANIFEST_START + lines.encode() + b"\0")
    return str(cgutils.global_constant(module, "audio_ecs_manifest", text, linkage="").name)  # "" is public
