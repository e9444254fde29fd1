"""Blocks of rows, mapped where they lie and merged in a fixed order.

An algorithm written against `Blocks` runs on threads and on Dask alike. Its functions must be
picklable and must not change their block, since a lost worker's blocks are computed again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from cartwheel.arrays import Array, Floats
from cartwheel.data.threads import Threads, spans

Block = TypeVar("Block", covariant=True)
Result = TypeVar("Result")

_LEAST_BLOCK_ROWS = 1 << 14
_MOST_BLOCK_ROWS = 1 << 18


class Rows(NamedTuple):
    """Encoded rows. Their arrays may be the caller's own, and are never written to."""

    matrix: Array
    target: Floats | None  # numbers, or class codes
    weight: Floats | None  # None where every row weighs 1
    first: int = 0  # the index of the first row in the whole table

    def take(self, index: slice | Array) -> "Rows":
        """Some of the rows. `first` follows a slice, and stays as it is for any other index."""
        target, weight = (None if values is None else values[index] for values in (self.target, self.weight))
        skipped = (index.start or 0) if isinstance(index, slice) else 0
        return Rows(self.matrix[index], target, weight, self.first + skipped)

    def reweighted(self, factors: Floats) -> "Rows":
        return self._replace(weight=factors if self.weight is None else factors * self.weight)


def add(first: Any, second: Any) -> Any:
    """Sum numbers or arrays, or tuples of them item by item. Lists are joined."""
    if isinstance(first, tuple):
        return tuple(map(add, first, second))
    return first + second


class Blocks(Protocol[Block]):
    def map(self, function: Callable[..., Result], *args: Any) -> "Blocks[Result]":
        """`function(block, *args)` of every block, kept where the block lies."""

    def reduce(
        self, function: Callable[..., Result], *args: Any, merge: Callable[[Result, Result], Result] = add
    ) -> Result:
        """`function(block, *args)` of every block, merged in order. On Dask this is one round trip.

        `merge` may work in its first argument, if `function` always returns a new object.
        """


@dataclass(frozen=True)
class LocalBlocks(Generic[Block]):
    blocks: list[Block]
    threads: Threads

    def map(self, function: Callable[..., Result], *args: Any) -> Blocks[Result]:
        return LocalBlocks(self._each(function, args), self.threads)

    def reduce(
        self, function: Callable[..., Result], *args: Any, merge: Callable[[Result, Result], Result] = add
    ) -> Result:
        return reduce(merge, self._each(function, args))

    def _each(self, function: Callable[..., Result], args: tuple[Any, ...]) -> list[Result]:
        return self.threads.map(lambda block: function(block, *args), self.blocks)


def count_rows(blocks: Blocks[Rows]) -> int:
    return blocks.reduce(_row_count)


def _row_count(rows: Rows) -> int:
    return len(rows.matrix)


def in_blocks(rows: Rows, threads: Threads) -> LocalBlocks[Rows]:
    """Cut rows into equal blocks whose size, and so whose sums, do not depend on the threads."""
    row_count = len(rows.matrix)
    block_count = 1
    while row_count > block_count * (2 * _LEAST_BLOCK_ROWS if block_count < 8 else _MOST_BLOCK_ROWS):
        block_count *= 2
    return LocalBlocks([rows.take(span) for span in spans(row_count, -(-row_count // block_count))], threads)
