"""Operations on runs of array elements at once.

They are written on LLVM's portable vector types, which compile for any CPU.
Nothing is bounds-checked.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
SIFTED = 8


def vector_at(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, length: int = LANES
) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), length)
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def repeated(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    return builder.shuffle_vector(first, empty, zeros)


@intrinsic
def at_most(_typing: Any, values: Any, _start: Any, _limit: Any) -> Any:
    """Mask of `values[start:start + 64] <= limit`. A NaN gives a zero bit."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, start, limit = arguments
        lanes = builder.load(vector_at(context, builder, values, array, start), align=1)
        passed = builder.fcmp_ordered("<=", lanes, repeated(builder, limit))
        return builder.bitcast(passed, ir.IntType(LANES))

    return types.int64(values, types.intp, values.dtype), generate


@intrinsic
def add_where(_typing: Any, totals: Any, _start: Any, _mask: Any, _amount: Any) -> Any:
    """Add an integer to those of `totals[start:start + 64]` whose bit is set."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, start, mask, amount = arguments
        address = vector_at(context, builder, totals, array, start)
        before = builder.load(address, align=1)
        chosen = builder.bitcast(mask, ir.VectorType(ir.IntType(1), LANES))
        after = builder.add(before, repeated(builder, amount))
        builder.store(builder.select(chosen, after, before), address, align=1)
        return context.get_dummy_value()

    return types.none(totals, types.intp, types.int64, totals.dtype), generate


@intrinsic
def add_squares(_typing: Any, totals: Any, values: Any, _start: Any, _centre: Any) -> Any:
    """Add `(values[start:start + 64] - centre) ** 2` to the first 64 totals."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sums, array, start, centre = arguments
        address = vector_at(context, builder, totals, sums, start.type(0))
        lanes = builder.load(vector_at(context, builder, values, array, start), align=1)
        offsets = builder.fsub(lanes, repeated(builder, centre))
        after = builder.fadd(builder.load(address, align=1), builder.fmul(offsets, offsets))
        builder.store(after, address, align=1)
        return context.get_dummy_value()

    return types.none(totals, values, types.intp, values.dtype), generate


@intrinsic
def sift(_typing: Any, keys: Any, masks: Any, _start: Any, _negative: Any, _target: Any) -> Any:
    """Copy some of the 8 (key, mask) pairs at `start` to `target`, and return how many.

    A pair is kept if its mask is not empty and the sign of its key is the one asked for.
    All 8 places at `target` are overwritten.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        *arrays, start, negative, target = arguments

        def addresses(index: Any) -> list[Any]:
            return [
                vector_at(context, builder, array_type, array, index, SIFTED)
                for array_type, array in zip((keys, masks), arrays, strict=True)
            ]

        key_run, mask_run = (builder.load(address, align=1) for address in addresses(start))
        below_zero = builder.icmp_signed("<", key_run, ir.Constant(key_run.type, None))
        chosen = builder.and_(
            builder.select(negative, below_zero, builder.not_(below_zero)),
            builder.icmp_signed("!=", mask_run, ir.Constant(mask_run.type, None)),
        )
        for run, address in zip((key_run, mask_run), addresses(target), strict=True):
            compress = cgutils.get_or_insert_function(
                builder.module,
                ir.FunctionType(run.type, [run.type, chosen.type, run.type]),
                f"llvm.experimental.vector.compress.v{SIFTED}{run.type.element}",
            )
            packed = builder.call(compress, [run, chosen, ir.Constant(run.type, ir.Undefined)])
            builder.store(packed, address, align=1)
        return builder.zext(builder.ctpop(builder.bitcast(chosen, ir.IntType(SIFTED))), start.type)

    return types.intp(keys, masks, types.intp, types.boolean, types.intp), generate


@intrinsic
def accumulate(_typing: Any, values: Any, _start: Any, _carried: Any) -> Any:
    """Turn 64 integers into their running total from `carried`, and return the last."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, start, carried = arguments
        address = vector_at(context, builder, values, array, start)
        totals = builder.load(address, align=1)
        zeros, index = ir.Constant(totals.type, None), ir.IntType(32)
        for shift in (1 << power for power in range(LANES.bit_length() - 1)):
            earlier = [lane - shift if lane >= shift else LANES for lane in range(LANES)]
            order = ir.Constant(ir.VectorType(index, LANES), earlier)
            totals = builder.add(totals, builder.shuffle_vector(totals, zeros, order))
        totals = builder.add(totals, repeated(builder, carried))
        builder.store(totals, address, align=1)
        return builder.extract_element(totals, index(LANES - 1))

    return values.dtype(values, types.intp, values.dtype), generate
