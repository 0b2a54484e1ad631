"""The automaton's work on 64 cells at once. Like `lanes`, it compiles for any CPU."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from uhiscale.kernels.lanes import LANES, repeated, vector_at

# A cell's state is its class and two flags, either of which keeps it as it is.
CLASS_MASK, CHANGED, PROTECTED = 63, 64, 128
# The contiguity filter is the 13 cells within two steps along rows and columns.
REACH = 2
# As many limits as one shuffle can choose from. Classes beyond that share them.
LIMITS = 16


def _all(vector: Any, value: int) -> Any:
    return ir.Constant(vector.type, [value] * vector.type.count)


@intrinsic
def score_lanes(
    _typing: Any, state: Any, place: Any, suitability: Any, weights: Any, out: Any
) -> Any:
    """Write the scores of 64 cells, given (their start in `state`, its width, the class)."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start, wide, own = cgutils.unpack_tuple(builder, arguments[1])
        wanted = repeated(builder, builder.trunc(own, ir.IntType(8)))
        count = ir.Constant(wanted.type, None)
        for down in range(-REACH, REACH + 1):
            row = builder.add(start, builder.mul(wide, wide.type(down)))
            for across in range(abs(down) - REACH, REACH - abs(down) + 1):
                if down or across:
                    at = builder.add(row, wide.type(across))
                    cells = builder.load(
                        vector_at(context, builder, state, arguments[0], at), align=1
                    )
                    classes = builder.and_(cells, _all(cells, CLASS_MASK))
                    equal = builder.icmp_unsigned("==", classes, wanted)
                    count = builder.add(count, builder.zext(equal, wanted.type))
        floor, slope = (repeated(builder, w) for w in cgutils.unpack_tuple(builder, arguments[3]))
        weight = builder.fadd(floor, builder.fmul(slope, builder.uitofp(count, floor.type)))
        source = vector_at(context, builder, suitability, arguments[2], wide.type(0))
        target = vector_at(context, builder, out, arguments[4], wide.type(0))
        builder.store(builder.fmul(builder.load(source, align=1), weight), target, align=1)
        return context.get_dummy_value()

    return types.none(state, place, suitability, weights, out), generate


@intrinsic
def above_limit(_typing: Any, values: Any, state: Any, _start: Any, limits: Any) -> Any:
    """Mask of the 64 `values` whose cell is free, and which exceed the limit of its class."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        start, whole, mask = arguments[2], ir.IntType(32), ir.IntType(LANES)

        def load(kind: Any, number: int, first: Any, length: int) -> Any:
            address = vector_at(context, builder, kind, arguments[number], first, length)
            return builder.load(address, align=1)

        table, passed = load(limits, 3, start.type(0), LIMITS), mask(0)
        for first in map(start.type, range(0, LANES, LIMITS)):
            cells = load(state, 1, builder.add(start, first), LIMITS)
            places = builder.zext(cells, ir.VectorType(whole, LIMITS))
            places, own = builder.and_(places, _all(places, LIMITS - 1)), table
            # LLVM sees one shuffle in this.
            for lane in map(whole, range(LIMITS)):
                limit = builder.extract_element(table, builder.extract_element(places, lane))
                own = builder.insert_element(own, limit, lane)
            above = builder.fcmp_ordered(">", load(values, 0, first, LIMITS), own)
            bits = builder.zext(builder.bitcast(above, ir.IntType(LIMITS)), mask)
            passed = builder.or_(passed, builder.shl(bits, first))
        cells = load(state, 1, start, LANES)
        is_free = builder.icmp_unsigned("<", cells, _all(cells, CHANGED))
        return builder.and_(passed, builder.bitcast(is_free, mask))

    return types.int64(values, state, types.intp, limits), generate
