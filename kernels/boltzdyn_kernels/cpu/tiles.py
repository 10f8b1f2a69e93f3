"""A tile: 64 neighbouring values of a row, held in vector registers.

Numba vectorises loops over memory, but cannot keep a running sum of rows in registers, which is
all that a sparse product does. LLVM splits a tile into whatever vectors the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

TILE = 64


class Tile(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Tile({dtype})")


@register_model(Tile)
class TileModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, tile: Tile) -> None:
        element = manager.lookup(tile.dtype).get_value_type()
        super().__init__(manager, tile, ir.VectorType(element, TILE))


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    matrix = signature.args[0]
    indices = [context.cast(builder, values[i], signature.args[i], types.intp) for i in (1, 2)]
    array = context.make_array(matrix)(context, builder, values[0])
    element = cgutils.get_item_pointer(context, builder, matrix, array, indices)
    return builder.bitcast(element, context.get_value_type(Tile(matrix.dtype)).as_pointer())


@intrinsic
def zero(typing: Any, matrix: Any) -> Any:
    """A tile of zeros in the precision of `matrix`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Tile(matrix.dtype)(matrix), generate


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + TILE], unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return Tile(matrix.dtype)(matrix, row, column), generate


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    """matrix[row, column : column + TILE] = tile, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _pointer(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.void(matrix, row, column, tile), generate


@intrinsic
def multiply_add(typing: Any, factor: Any, tile: Any, total: Any) -> Any:
    """factor · tile + total, for a scalar factor."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = ir.IntType(32)
        single = builder.insert_element(ir.Constant(values[1].type, None), values[0], index(0))
        spread = builder.shuffle_vector(
            single, single, ir.Constant(ir.VectorType(index, TILE), None)
        )
        product = builder.fmul(spread, values[1], flags=["contract"])
        return builder.fadd(product, values[2], flags=["contract"])

    return tile(tile.dtype, tile, total), generate


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask for a float32 tile's cache lines ahead of their use. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        start = builder.bitcast(_pointer(context, builder, signature, values), cgutils.voidptr_t)
        for offset in range(0, 4 * TILE + 1, 64):
            builder.call(function, [builder.gep(start, [word(offset)]), word(0), word(2), word(1)])
        return context.get_dummy_value()

    return types.void(matrix, row, column), generate
