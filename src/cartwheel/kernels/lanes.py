"""Explicit SIMD: helpers that emit LLVM vector instructions from inside a Numba intrinsic.

Numba vectorises simple loops, but cannot hold a block of sums in registers. LLVM maps these vectors to whatever
instructions the machine has. docs/methods-clusters.md gives what they gain over plain loops.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
SINGLE, DOUBLE = ir.FloatType(), ir.DoubleType()
BYTE, INT32, INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
# For each byte, the positions of its set bits.
_SET_BITS = b"".join(bytes(bit for bit in range(LANES) if byte >> bit & 1).ljust(LANES, b"\0") for byte in range(256))

Value = Any  # a value in LLVM's intermediate representation


class Lanes:
    """Emits instructions on vectors of `count` lanes. Arrays must be C-contiguous, and take a flat index."""

    def __init__(self, builder: Any, count: int = LANES) -> None:
        self.builder, self.count = builder, count

    def keep_rolled(self) -> None:
        """Unrolling this function's loops would spill their sums out of the registers, and slow compilation."""
        self.builder.function.attributes.add("optsize")

    def whole(self, number: Value) -> Value:
        """A Python or LLVM integer as an int64."""
        if isinstance(number, int):
            return INT64(number)
        return self.builder.zext(number, INT64) if number.type.width < 64 else number

    def plus(self, first: Value, second: Value) -> Value:
        return self.builder.add(self.whole(first), self.whole(second))

    def times(self, first: Value, second: Value) -> Value:
        return self.builder.mul(self.whole(first), self.whole(second))

    def byte_index(self, number: Value) -> Value:
        return self.builder.lshr(number, INT64(3))

    def stack_array(self, kind: Any, count: int) -> Value:
        """A pointer to `count` items on the stack."""
        return cgutils.alloca_once(self.builder, kind, count)

    def aligned(self, pointer: Value) -> Value:
        """The first address from `pointer` on at which a cache line starts."""
        skipped = self.builder.and_(self.builder.neg(self.builder.ptrtoint(pointer, INT64)), INT64(63))
        return self.builder.bitcast(self.at(self.builder.bitcast(pointer, BYTE.as_pointer()), skipped), pointer.type)

    def size(self, array: Value, axis: int) -> Value:
        return self.builder.extract_value(array.shape, axis)

    def row(self, matrix: Value, number: Value) -> Value:
        """A pointer to a row of a matrix."""
        return self.at(matrix.data, self.times(number, self.size(matrix, 1)))

    def at(self, pointer: Value, index: Value) -> Value:
        return self.builder.gep(pointer, [self.whole(index)], inbounds=True)

    def item(self, pointer: Value, index: Value) -> Value:
        return self.builder.load(self.at(pointer, index))

    def load(self, pointer: Value, index: Value) -> Value:
        kind = ir.VectorType(pointer.type.pointee, self.count)
        return self.builder.load(self.builder.bitcast(self.at(pointer, index), kind.as_pointer()), align=1)

    def first_mask(self, count: Value) -> Value:
        """A mask that is true in the first `count` lanes."""
        lanes = self.gather([INT32(lane) for lane in range(self.count)])
        return self.builder.icmp_signed("<", lanes, self.spread_int(count))

    def load_first(self, count: Value, pointer: Value, index: Value) -> Value:
        """A masked load of the first `count` lanes, with zeros in the rest."""
        wanted = self.first_mask(count)
        zeros = self.constant(pointer.type.pointee, 0)
        address = self.builder.bitcast(self.at(pointer, index), zeros.type.as_pointer())
        return self._call(f"llvm.masked.load.{_suffix(zeros)}.p0", zeros.type, address, INT32(1), wanted, zeros)

    def store(self, vector: Value, pointer: Value, index: Value) -> None:
        self.builder.store(vector, self.builder.bitcast(self.at(pointer, index), vector.type.as_pointer()), align=4)

    def prefetch(self, pointer: Value) -> None:
        address = self.builder.bitcast(pointer, cgutils.voidptr_t)
        self._call("llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))

    def constant(self, kind: Any, value: float) -> Value:
        return ir.Constant(ir.VectorType(kind, self.count), [value] * self.count)

    def gather(self, items: Sequence[Value]) -> Value:
        vector = ir.Constant(ir.VectorType(items[0].type, self.count), ir.Undefined)
        for lane, item in enumerate(items):
            vector = self.builder.insert_element(vector, item, INT32(lane))
        return vector

    def look_up(self, table: Value, keys: Value, index: Value) -> Value:
        """table[keys[index : index + 8]]"""
        return self.gather([self.item(table.data, self.item(keys.data, self.plus(index, n))) for n in range(LANES)])

    def set_lanes(self, mask: Value) -> tuple[Value, Value]:
        """The positions of a byte's set bits, packed into the first lanes, and their number."""
        module = self.builder.module
        table = module.globals.get("set_bits") or cgutils.global_constant(
            module, "set_bits", cgutils.make_bytearray(_SET_BITS)
        )
        indices = self.load(self.builder.bitcast(table, BYTE.as_pointer()), self.times(mask, LANES))
        return self.builder.zext(indices, ir.VectorType(INT32, LANES)), self.builder.ctpop(mask)

    def spread(self, item: Value) -> Value:
        """Broadcast a scalar to every lane."""
        first = self.gather([item])
        return self.shuffle(first, first, [0] * self.count)

    def spread_int(self, number: Value) -> Value:
        return self.spread(self.builder.trunc(number, INT32))

    def shuffle(self, first: Value, second: Value, order: Sequence[int]) -> Value:
        return self.builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(order)), list(order)))

    def joined(self, first: Value, second: Value) -> Value:
        return self.shuffle(first, second, range(self.count))

    def least(self, first: Value, second: Value) -> Value:
        return self._extreme("<", first, second)

    def most(self, first: Value, second: Value) -> Value:
        return self._extreme(">", first, second)

    def _extreme(self, sign: str, first: Value, second: Value) -> Value:
        is_integer = isinstance(getattr(first.type, "element", first.type), ir.IntType)
        compare = self.builder.icmp_signed if is_integer else self.builder.fcmp_ordered
        return self.builder.select(compare(sign, first, second), first, second)

    def bits(self, vector: Value) -> Value:
        return self.builder.bitcast(vector, ir.VectorType(INT32, LANES))

    def singles(self, bits: Value) -> Value:
        return self.builder.bitcast(bits, ir.VectorType(SINGLE, LANES))

    def widened(self, vector: Value) -> Value:
        return self.builder.fpext(vector, ir.VectorType(DOUBLE, self.count))

    def rounded(self, vector: Value) -> Value:
        return self.builder.fptrunc(vector, ir.VectorType(SINGLE, self.count))

    def multiply_add(self, first: Value, second: Value, addend: Value) -> Value:
        return self._call(f"llvm.fmuladd.{_suffix(first)}", first.type, first, second, addend)

    def root(self, vector: Value) -> Value:
        return self._call(f"llvm.sqrt.{_suffix(vector)}", vector.type, vector)

    def total(self, vector: Value) -> Value:
        while half := vector.type.count // 2:
            halves = [self.shuffle(vector, vector, range(start, start + half)) for start in (0, half)]
            vector = self.builder.fadd(*halves)
        return self.builder.extract_element(vector, INT32(0))

    @contextmanager
    def loop(self, start: Value, stop: Value, stride: Value = 1) -> Iterator[Value]:
        with cgutils.for_range_slice(self.builder, *map(self.whole, (start, stop, stride))) as (index, _):
            yield index

    def fold(
        self,
        start: Value,
        stop: Value,
        values: Sequence[Value],
        update: Callable[..., Sequence[Value]],
        stride: Value = 1,
    ) -> list[Value]:
        """A loop that replaces `values` by `update(place, *values)`. They stay in registers."""
        cells = [cgutils.alloca_once_value(self.builder, value) for value in values]
        with self.loop(start, stop, stride) as index:
            for cell, value in zip(cells, update(index, *map(self.builder.load, cells)), strict=True):
                self.builder.store(value, cell)
        return [self.builder.load(cell) for cell in cells]

    def fold_along(
        self, width: Value, values: Sequence[Value], update: Callable[..., Sequence[Value]], start: Value = 0
    ) -> list[Value]:
        """Fold `update(load, column, *values)` over a row's vectors. `load` gives zeros past the row's end."""
        whole = self.builder.and_(width, INT64(-self.count))
        values = self.fold(start, whole, values, partial(update, self.load), self.count)
        load_rest = partial(self.load_first, self.builder.sub(width, whole))
        return self.fold(
            0, self.builder.icmp_signed("<", whole, width), values, lambda _, *v: update(load_rest, whole, *v)
        )

    def _call(self, name: str, result: Any, *arguments: Value) -> Value:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), arguments)


def _suffix(vector: Value) -> str:
    return f"v{vector.type.count}f{32 if vector.type.element == SINGLE else 64}"


def emitted(emit: Callable[..., Any], result: Any = types.int64) -> Callable[..., Any]:
    """Make `emit(lanes, *arguments)` a function that kernels call with `arguments`. It returns a count, or 0."""

    def typed(typing_context: Any, *kinds: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(kinds, cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            return emit(Lanes(builder), *values) or INT64(0)

        if any(isinstance(kind, types.Array) and kind.layout != "C" for kind in kinds):
            return None
        return result(types.StarArgTuple.from_types(kinds)), generate

    typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
    return intrinsic(typed)


def emitted_number(emit: Callable[..., Value]) -> Callable[..., float]:
    """`emitted`, for a function that returns a float64."""
    return emitted(emit, types.float64)
