"""Operations on 32 bytes of text at once. They check no bounds: the text needs MARGIN bytes on either side."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANE = 32
MARGIN = 2 * LANE
_FOUR = types.UniTuple(types.uint64, 4)


def _lane_of(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), LANE * 8 // bits)


def _all(value: int, bits: int = 8) -> Any:
    return _lane_of(bits)([value] * _lane_of(bits).count)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_all(0), builder.trunc(value, ir.IntType(8)), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANE)(None))


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _lane_of(8).as_pointer())


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANE)), ir.IntType(64))


def _is_among_last(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", _lane_of(8)(list(range(LANE - 1, -1, -1))), _spread(builder, count))


def _four(context: Any, builder: Any, lane: Any) -> Any:
    lane = builder.bitcast(lane, _lane_of(64))
    return context.make_tuple(builder, _FOUR, [builder.extract_element(lane, ir.IntType(32)(at)) for at in range(4)])


@intrinsic
def first_bit(typing_context: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set, or LANE."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(builder.or_(args[0], ir.IntType(64)(1 << LANE)), ir.IntType(1)(1))

    return types.uint64(types.uint64), generate


@intrinsic
def non_digits(typing_context: Any, text: Any, at: Any) -> Any:
    """A bit for each byte that is not a digit."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = builder.load(_pointer(context, builder, text, *args), align=1)
        return _bits(builder, builder.icmp_unsigned(">", builder.sub(lane, _all(ord("0"))), _all(9)))

    return types.uint64(text, types.uint64), generate


@intrinsic
def stops(typing_context: Any, text: Any, at: Any, separator: Any) -> Any:
    """A bit for each separator, quote and control character."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = builder.load(_pointer(context, builder, text, *args[:2]), align=1)
        flags = builder.icmp_unsigned("<=", lane, _all(ord("\r")))
        for stop in (_spread(builder, args[2]), _all(ord('"'))):
            flags = builder.or_(flags, builder.icmp_unsigned("==", lane, stop))
        return _bits(builder, flags)

    return types.uint64(text, types.uint64, types.int64), generate


@intrinsic
def copy_lane(typing_context: Any, text: Any, at: Any, target: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lane = builder.load(_pointer(context, builder, text, *args[:2]), align=1)
        builder.store(lane, _pointer(context, builder, target, *args[2:]), align=1)

    return types.void(text, types.uint64, target, types.uint64), generate


@intrinsic
def digit_groups(typing_context: Any, text: Any, stop: Any, count: Any, last: Any) -> Any:
    """The `count` digits that end at `stop`, in four groups of eight. The byte before the `last` few is skipped."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        late, early = (
            builder.load(_pointer(context, builder, text, args[0], builder.sub(args[1], args[1].type(back))), align=1)
            for back in (LANE, LANE + 1)
        )
        is_digit, is_late = (_is_among_last(builder, bound) for bound in args[2:])
        lane = builder.select(is_digit, builder.and_(builder.select(is_late, late, early), _all(15)), _all(0))
        for bits, scale in ((16, 10), (32, 100), (64, 10_000)):  # neighbours join into numbers twice as long
            lane = builder.bitcast(lane, _lane_of(bits))
            leading = builder.and_(lane, _all((1 << bits // 2) - 1, bits))
            lane = builder.add(builder.mul(leading, _all(scale, bits)), builder.lshr(lane, _all(bits // 2, bits)))
        return _four(context, builder, lane)

    return _FOUR(text, *[types.uint64] * 3), generate


@intrinsic
def words(typing_context: Any, text: Any, stop: Any, count: Any) -> Any:
    """The `count` bytes that end at `stop`, filled out with zeros, as four numbers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = builder.load(
            _pointer(context, builder, text, args[0], builder.sub(args[1], args[1].type(LANE))), align=1
        )
        return _four(context, builder, builder.select(_is_among_last(builder, args[2]), lane, _all(0)))

    return _FOUR(text, types.uint64, types.uint64), generate


@intrinsic
def word(typing_context: Any, text: Any, at: Any) -> Any:
    """Eight bytes as a number, with the first in its lowest bits."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.bitcast(_pointer(context, builder, text, *args), ir.IntType(64).as_pointer())
        return builder.load(place, align=1)

    return types.uint64(text, types.uint64), generate


@intrinsic
def fused(typing_context: Any, first: Any, second: Any, addend: Any) -> Any:
    """first × second + addend, rounded once."""
    return types.float64(*[types.float64] * 3), lambda _, builder, __, args: builder.fma(*args)
