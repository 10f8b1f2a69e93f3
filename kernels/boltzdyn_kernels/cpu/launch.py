"""Sharing a kernel's blocks out over threads.

Numba optimises a parallel loop five times over, body and all. So there is only one such loop,
which calls a *task* through its address, and each kernel is compiled as a plain function.
"""

from typing import Any

from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic

WORD = ir.IntType(64)
TASK = ir.FunctionType(ir.VoidType(), [WORD] * 3)  # its arguments' address, its part, all parts
TEAM = ir.FunctionType(ir.VoidType(), [WORD] * 3)  # `over_parts`


@intrinsic
def _call_task(typing: Any, task: Any, data: Any, part: Any, parts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.call(builder.inttoptr(values[0], TASK.as_pointer()), values[1:])
        return context.get_dummy_value()

    return types.void(task, data, part, parts), generate


def over_parts(task: int, data: int, parts: int) -> None:
    for part in prange(parts):
        _call_task(task, data, part, parts)


@intrinsic
def values_in(typing: Any, arguments: Any) -> Any:
    """The sizes of the arrays in a tuple, added up."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total = WORD(0)
        for kind, value in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, types.Array):
                total = builder.add(total, context.make_array(kind)(context, builder, value).nitems)
        return total

    return types.int64(arguments), generate


@intrinsic
def launch(typing: Any, kernel: Any, team: Any, parts: Any, blocks: Any, arguments: Any) -> Any:
    """Run a compiled kernel for each block. `team` is the address of `over_parts`."""
    kinds = kernel.get_call_type(typing, (types.int64, *arguments), {}).args
    compiled = kernel.dispatcher.overloads[kinds]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, team, parts, *given = values
        data = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, given))
        task, address = (
            _task(context, builder.module, compiled, data.type),
            builder.ptrtoint(data, WORD),
        )
        with builder.if_else(builder.icmp_signed(">", parts, WORD(1))) as (shared, alone):
            with shared:
                function = builder.inttoptr(team, TEAM.as_pointer())
                builder.call(function, [builder.ptrtoint(task, WORD), address, parts])
            with alone:
                builder.call(task, [address, WORD(0), WORD(1)])
        return context.get_dummy_value()

    return types.void(kernel, types.int64, types.int64, types.int64, arguments), generate


def _task(context: Any, module: Any, compiled: Any, data_type: Any) -> Any:
    """A function that runs one part's run of neighbouring blocks."""
    context.add_linking_libs([compiled.library])
    task = ir.Function(module, TASK, module.get_unique_name("task"))
    task.linkage = "internal"
    task.attributes.add("noinline")  # or the kernel would be optimised twice
    builder, (address, part, parts) = ir.IRBuilder(task.append_basic_block()), task.args
    blocks, arguments = cgutils.unpack_tuple(
        builder, builder.load(builder.inttoptr(address, data_type)), 2
    )
    values = cgutils.unpack_tuple(builder, arguments, len(compiled.signature.args) - 1)
    start, stop = (
        builder.sdiv(builder.mul(blocks, edge), parts)
        for edge in (part, builder.add(part, WORD(1)))
    )
    callee, signature = context.declare_function(module, compiled.fndesc), compiled.signature
    with cgutils.for_range(builder, stop, start=start) as loop:
        given = [loop.index, *values]
        context.call_conv.call_function(
            builder, callee, signature.return_type, signature.args, given
        )
    builder.ret_void()
    return task
