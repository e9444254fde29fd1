"""Rows, made ready to be clustered."""

import math
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, LocalBlocks, Rows
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError
from cartwheel.kernels.cluster.exact import COUNT, ERROR, WEIGHT, Points, measure
from cartwheel.kernels.cluster.screen import QUAD

_BLOCK_CYCLES = 2_000_000  # less work than this does not repay handing a block to a thread
_MOST_BLOCK_ROWS = 1 << 18
_NO_SQUARES, _ONE_CLUSTER = np.empty(0), np.zeros(1, np.uint32)


def read_only(values: Array) -> Array:
    """A contiguous, read-only view: the one array type that kernels are compiled for."""
    view = (np.ascontiguousarray(values) if values.flags.aligned else np.array(values, order="C")).view()
    view.setflags(write=False)
    return view


_UNIT_WEIGHT = read_only(np.ones(1))


def points_of(matrix: Array, weight: Floats | None = None) -> Points:
    return Points(read_only(matrix), _UNIT_WEIGHT if weight is None else read_only(weight))


def weights_of(points: Points) -> Floats:
    """One for each row."""
    count = len(points.matrix)
    return points.weight if len(points.weight) == count else read_only(points.weight.repeat(count))


def zero_totals(count: int, width: int) -> Floats:
    return np.zeros((count, -(-width // QUAD) * QUAD + QUAD))


def totals_of(points: Points, centres: Floats, labels: Array, squares: Floats = _NO_SQUARES) -> Floats:
    """The clusters' totals. `squares` gets each row's squared distance to its centre."""
    totals = zero_totals(*centres.shape)
    measure(points, centres, labels, squares, totals)
    return totals


def squared_errors(points: Points, centres: Floats, labels: Array) -> Floats:
    totals_of(points, centres, labels, squares := np.empty(len(points.matrix)))
    return squares


class Normalization(NamedTuple):
    """Where single precision serves the rows best. It sways the speed of a search, never its result."""

    origin: Floats
    scale: float  # a power of 2, so that it rounds nothing

    @classmethod
    def around(cls, rows: Array) -> "Normalization":
        middle = len(rows) // 2
        origin = np.sort(rows, axis=0)[middle].astype(np.float64)
        reaches = sorted(np.abs(rows - origin).max(axis=1).tolist())
        reach = min(max(reaches[middle] or reaches[-1] or 1, 1e-150), 1e150)
        if np.abs(origin).max() < min(1e38, reach * 2**27):  # single-precision rows need an origin like themselves
            origin = origin.astype(np.float32).astype(np.float64)
        return cls(origin, 2.0 ** -math.frexp(reach)[1])


class Block(NamedTuple):
    points: Points
    first: int
    totals: Floats  # of the rows as one cluster at the frame's origin

    def __reduce__(self) -> Any:
        return _restored_block, tuple(self)


def _restored_block(points: Points, *rest: Any) -> Block:
    """Pickling can make arrays writable, and the kernels would be compiled again for those."""
    return Block(points_of(*points), *rest)


class Dataset(NamedTuple):
    """Blocks of rows to be clustered. They have no gaps, and every weight is above 0."""

    blocks: Blocks[Block]
    single_block: Block | None  # the rows, where they are one block in this process
    normalization: Normalization
    size: int
    weight: float
    mean: Floats
    error: float  # about the mean

    @classmethod
    def of(cls, rows: Blocks[Rows], normalization: Normalization | None = None) -> "Dataset":
        normalization = normalization or Normalization.around(np.concatenate(rows.reduce(_few_rows)))
        blocks = rows.map(_as_block, normalization)
        totals = blocks.reduce(_totals)
        sums, weight, squares = totals[: len(normalization.origin)], float(totals[WEIGHT]), float(totals[ERROR])
        refuse_overflow(squares)
        if normalization.scale > 1e149 and squares < 1e-280 * weight:
            raise CartwheelError("The values are so small that their squares vanish. Multiply them by a constant.")
        only = blocks.blocks[0] if isinstance(blocks, LocalBlocks) and len(blocks.blocks) == 1 else None
        shift = sums / weight
        mean, error = normalization.origin + shift, squares - float(sums @ shift)
        if error < 1e-8 * squares:  # it has cancelled, as when one row has nearly all the weight
            error = blocks.reduce(_error_about, mean)
        return cls(blocks, only, normalization, int(totals[COUNT]), weight, mean, error)

    @classmethod
    def single(cls, matrix: Array, weight: Floats | None = None) -> "Dataset":
        """Rows as one block, worked on by the calling thread."""
        return cls.of(LocalBlocks([Rows(matrix, None, weight)], Threads(1)))


def refuse_overflow(sums: Array | float) -> None:
    if not (abs(sums) if isinstance(sums, float) else np.abs(sums).max()) < 1e300:
        raise CartwheelError("The values are so large that their squares overflow. Divide them by a constant.")


def _few_rows(rows: Rows) -> list[Array]:
    return [rows.matrix[:: 1 + len(rows.matrix) // 32]]


def _as_block(rows: Rows, normalization: Normalization) -> Block:
    points = points_of(rows.matrix, rows.weight)
    return Block(points, rows.first, totals_of(points, normalization.origin[None].copy(), _ONE_CLUSTER)[0])


def _totals(block: Block) -> Floats:
    return block.totals


def _error_about(block: Block, centre: Floats) -> float:
    return float(totals_of(block.points, centre[None].copy(), _ONE_CLUSTER)[0, ERROR])


def search_cycles(n_clusters: int, width: int) -> float:
    """Roughly what it costs to measure one row against every centre."""
    return n_clusters * (width + 5) / 15


def cut(rows: Rows, n_clusters: int, threads: Threads) -> LocalBlocks[Rows]:
    """Equal blocks, sized by the work in them and so alike for any number of threads."""
    count, width = rows.matrix.shape
    cycles = count * (search_cycles(n_clusters, width) + width + 10)
    parts = 1
    while count > parts * _MOST_BLOCK_ROWS or cycles > parts * _BLOCK_CYCLES * (2 if parts < 8 else 200):
        parts *= 2
    return LocalBlocks([rows.take(span) for span in spans(count, max(1, -(-count // parts)))], threads)
