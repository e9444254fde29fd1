"""The rows to be clustered, as contiguous blocks with their mean and total error."""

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
    """(n_rows,) weights, even where `points` holds only one."""
    count = len(points.matrix)
    return points.weight if len(points.weight) == count else read_only(points.weight.repeat(count))


def zero_totals(n_clusters: int, width: int) -> Floats:
    """Zeros in the layout of `totals` that `cartwheel.kernels.cluster.exact` describes."""
    return np.zeros((n_clusters, -(-width // QUAD) * QUAD + QUAD))


def totals_of(points: Points, centres: Floats, labels: Array, squares: Floats = _NO_SQUARES) -> Floats:
    """Each cluster's totals. `squares`, (n_rows,), gets each row's squared distance to its centre."""
    totals = zero_totals(*centres.shape)
    measure(points, centres, labels, squares, totals)
    return totals


def squared_errors(points: Points, centres: Floats, labels: Array) -> Floats:
    """(n_rows,) squared distances from the rows to their centres."""
    totals_of(points, centres, labels, squares := np.empty(len(points.matrix)))
    return squares


class Scaler32(NamedTuple):
    """A shift and a scale under which rows lose least in float32. It changes a search's speed, never its result."""

    origin: Floats
    scale: float  # a power of 2, so that it rounds nothing

    @classmethod
    def around(cls, rows: Array) -> "Scaler32":
        """From the median of `rows`, (n_rows, n_axes), and their median distance from it."""
        middle = len(rows) // 2
        origin = np.sort(rows, axis=0)[middle].astype(np.float64)
        reaches = sorted(np.abs(rows - origin).max(axis=1).tolist())
        reach = min(max(reaches[middle] or reaches[-1] or 1, 1e-150), 1e150)
        if np.abs(origin).max() < min(1e38, reach * 2**27):  # single-precision rows need an origin like themselves
            origin = origin.astype(np.float32).astype(np.float64)
        return cls(origin, 2.0 ** -math.frexp(reach)[1])


class Block(NamedTuple):
    points: Points
    first: int  # the index of its first row in the table
    totals: Floats  # of the rows as one cluster centred at the scaler's origin

    def __reduce__(self) -> Any:
        return _restored_block, tuple(self)


def _restored_block(points: Points, *rest: Any) -> Block:
    """Make unpickled arrays read-only again, or the kernels would be compiled a second time."""
    return Block(points_of(*points), *rest)


class Dataset(NamedTuple):
    """Blocks of points, on threads or on Dask. No value is missing, and every weight is above 0."""

    blocks: Blocks[Block]
    single_block: Block | None  # the rows, where they are one block in this process
    scaler: Scaler32
    size: int  # the number of rows
    weight: float  # their total
    mean: Floats  # (n_axes,)
    error: float  # the weighted sum of squared distances to the mean

    @classmethod
    def of(cls, rows: Blocks[Rows], scaler: Scaler32 | None = None) -> "Dataset":
        scaler = scaler or Scaler32.around(np.concatenate(rows.reduce(_few_rows)))
        blocks = rows.map(_as_block, scaler)
        totals = blocks.reduce(_totals)
        sums, weight, squares = totals[: len(scaler.origin)], float(totals[WEIGHT]), float(totals[ERROR])
        refuse_overflow(squares)
        if scaler.scale > 1e149 and squares < 1e-280 * weight:
            raise CartwheelError("The values are so small that their squares vanish. Multiply them by a constant.")
        only = blocks.blocks[0] if isinstance(blocks, LocalBlocks) and len(blocks.blocks) == 1 else None
        shift = sums / weight
        mean, error = scaler.origin + shift, squares - float(sums @ shift)
        if error < 1e-8 * squares:  # it has cancelled, as when one row has nearly all the weight
            error = blocks.reduce(_error_about, mean)
        return cls(blocks, only, scaler, int(totals[COUNT]), weight, mean, error)

    @classmethod
    def single(cls, matrix: Array, weight: Floats | None = None) -> "Dataset":
        """Rows as one block, worked on by the calling thread."""
        return cls.of(LocalBlocks([Rows(matrix, None, weight)], Threads(1)))


def refuse_overflow(sums: Array | float) -> None:
    if not (abs(sums) if isinstance(sums, float) else np.abs(sums).max()) < 1e300:
        raise CartwheelError("The values are so large that their squares overflow. Divide them by a constant.")


def _few_rows(rows: Rows) -> list[Array]:
    return [rows.matrix[:: 1 + len(rows.matrix) // 32]]


def _as_block(rows: Rows, scaler: Scaler32) -> Block:
    points = points_of(rows.matrix, rows.weight)
    return Block(points, rows.first, totals_of(points, scaler.origin[None].copy(), _ONE_CLUSTER)[0])


def _totals(block: Block) -> Floats:
    return block.totals


def _error_about(block: Block, centre: Floats) -> float:
    return float(totals_of(block.points, centre[None].copy(), _ONE_CLUSTER)[0, ERROR])


def search_cycles(n_clusters: int, width: int) -> float:
    """Roughly how many processor cycles it takes to measure one row against every centre."""
    return n_clusters * (width + 5) / 15


def split_rows(rows: Rows, n_clusters: int, threads: Threads) -> LocalBlocks[Rows]:
    """Split rows into equal blocks. Their size depends on the work, and not on the number of threads."""
    count, width = rows.matrix.shape
    cycles = count * (search_cycles(n_clusters, width) + width + 10)
    parts = 1
    while count > parts * _MOST_BLOCK_ROWS or cycles > parts * _BLOCK_CYCLES * (2 if parts < 8 else 200):
        parts *= 2
    return LocalBlocks([rows.take(span) for span in spans(count, max(1, -(-count // parts)))], threads)
