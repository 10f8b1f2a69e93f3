"""A tile: neighbouring values of a row, held in vector registers.

Numba vectorises loops over memory, but cannot keep a running sum of rows in registers, which is
all that a product does. LLVM splits a tile into whatever vectors the processor has. No access
here is checked against an array's bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

TILE, MEDIUM, NARROW, SQUARE = 64, 32, 16, 8  # widths
WORD = ir.IntType(32)


class Tile(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Tile({dtype}, {width})")


@register_model(Tile)
class TileModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, tile: Tile) -> None:
        element = manager.lookup(tile.dtype).get_value_type()
        super().__init__(manager, tile, ir.VectorType(element, tile.width))


def _pointer(context: Any, builder: Any, kinds: Any, values: Any, width: int) -> Any:
    """To the tile at (matrix, row, column), the first three of some arguments."""
    indices = [context.cast(builder, values[i], kinds[i], types.intp) for i in (1, 2)]
    array = context.make_array(kinds[0])(context, builder, values[0])
    element = cgutils.get_item_pointer(context, builder, kinds[0], array, indices)
    return builder.bitcast(element, ir.VectorType(element.type.pointee, width).as_pointer())


def _sources(width: int) -> tuple[Any, Any]:
    """`zero(matrix)`, in the matrix's precision, and `load(matrix, row, column)`."""

    def zero(typing: Any, matrix: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return ir.Constant(context.get_value_type(signature.return_type), None)

        return Tile(matrix.dtype, width)(matrix), generate

    def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_pointer(context, builder, signature.args, values, width), align=4)

        return Tile(matrix.dtype, width)(matrix, row, column), generate

    return intrinsic(zero), intrinsic(load)


zero, load = _sources(TILE)
zero_medium, load_medium = _sources(MEDIUM)
zero_narrow, load_narrow = _sources(NARROW)


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, tile: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _pointer(context, builder, signature.args, values, tile.width)
        builder.store(values[3], target, align=4)
        return context.get_dummy_value()

    return types.void(matrix, row, column, tile), generate


@intrinsic
def multiply_add(typing: Any, factor: Any, tile: Any, total: Any) -> Any:
    """factor · tile + total, for a scalar factor."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        single = builder.insert_element(ir.Constant(values[1].type, None), values[0], WORD(0))
        everywhere = ir.Constant(ir.VectorType(WORD, tile.width), None)
        broadcast = builder.shuffle_vector(single, single, everywhere)
        product = builder.fmul(broadcast, values[1], flags=["contract"])
        return builder.fadd(product, values[2], flags=["contract"])

    return tile(tile.dtype, tile, total), generate


@intrinsic
def prefetch(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask for a float32 tile's cache lines ahead of their use. Any address is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, WORD, WORD, WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        tile = _pointer(context, builder, signature.args, values, TILE)
        start = builder.bitcast(tile, cgutils.voidptr_t)
        for offset in range(0, 4 * TILE + 1, 64):
            builder.call(function, [builder.gep(start, [WORD(offset)]), WORD(0), WORD(2), WORD(1)])
        return context.get_dummy_value()

    return types.void(matrix, row, column), generate


@intrinsic
def transpose_square(
    typing: Any, out: Any, out_row: Any, out_column: Any, matrix: Any, row: Any, column: Any
) -> Any:
    """Copy SQUARE rows and columns of `matrix` to `out`, transposed, in three rounds of swaps."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def pointers(first: int) -> list[Any]:
            array, top, left = values[first : first + 3]
            rows = (builder.add(top, top.type(step)) for step in range(SQUARE))
            kinds = signature.args[first:]
            return [_pointer(context, builder, kinds, (array, r, left), SQUARE) for r in rows]

        lines = [builder.load(pointer, align=4) for pointer in pointers(3)]
        for bit in (1, 2, 4):
            for upper in (index for index in range(SQUARE) if not index & bit):
                pair = lines[upper], lines[upper + bit]
                lanes = [i - bit + SQUARE if i & bit else i for i in range(SQUARE)]
                for shift in (0, bit):
                    mask = ir.Constant(ir.VectorType(WORD, SQUARE), [i + shift for i in lanes])
                    lines[upper + shift] = builder.shuffle_vector(*pair, mask)
        for line, pointer in zip(lines, pointers(0), strict=True):
            builder.store(line, pointer, align=4)
        return context.get_dummy_value()

    return types.void(out, out_row, out_column, matrix, row, column), generate
