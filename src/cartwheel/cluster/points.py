"""Rows and centres, made ready for the search for nearest centres."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.blocks import Blocks, LocalBlocks, Rows
from cartwheel.data.threads import Threads, spans
from cartwheel.errors import CartwheelError
from cartwheel.kernels.cluster.lloyd import Bounds, Centres, Course, Points, Scratch, lay_out, reassign
from cartwheel.kernels.cluster.screen import FAR, QUEUE_PADDING, coarsen
from cartwheel.kernels.cluster.sweeps import MOST_TILE_ROWS
from cartwheel.kernels.lanes import LANES

NO_TOTALS = np.empty((0, 0))
NO_COURSE = Course(np.empty(0), 0.0, np.empty(0, np.int64))
_BLOCK_CYCLES = 2_000_000  # less work than this does not repay handing a block to a thread
_MOST_BLOCK_ROWS = 1 << 18
_GROUP_CYCLES = 36  # nor does a cheaper search repay the upkeep of a group's bound
_PAIRED_WIDTH = 256  # panels are searched fastest in pairs, while two fit the cache


class Frame(NamedTuple):
    """Where single precision serves the rows best. It sways the speed of a search, never its result."""

    origin: Floats
    scale: float

    @classmethod
    def around(cls, rows: Array) -> "Frame":
        middle = len(rows) // 2
        origin = np.partition(rows, middle, axis=0)[middle].astype(np.float64)
        reaches = np.sort(np.abs(rows - origin).max(axis=1))
        return cls(origin, 1 / float(np.clip(reaches[middle] or reaches[-1] or 1, 1e-150, 1e150)))


class Block(NamedTuple):
    points: Points
    first: int
    moments: tuple[int, float, Floats, float]  # rows, weight, and weighted offsets and squares from the origin

    def __reduce__(self) -> Any:
        return _restored_block, tuple(self)


def _restored_block(points: Points, *rest: Any) -> Block:
    """Pickling can make arrays writable, and the kernels would be compiled again for those."""
    return Block(points._replace(matrix=frozen(points.matrix), weight=frozen(points.weight)), *rest)


@dataclass(frozen=True)
class Cloud:
    """Blocks of rows to be clustered. They have no gaps, and every weight is above 0."""

    blocks: Blocks[Block]
    frame: Frame
    count: int
    weight: float
    mean: Floats
    error: float  # about the mean

    @classmethod
    def of(cls, rows: Blocks[Rows]) -> "Cloud":
        frame = Frame.around(np.concatenate(rows.reduce(_few_rows)))
        blocks = rows.map(as_block, frame)
        count, weight, sums, squares = blocks.reduce(_moments)
        refuse_overflow(squares)
        if frame.scale > 1e149 and squares < 1e-280 * weight:
            raise CartwheelError("The values are so small that their squares vanish. Multiply them by a constant.")
        return cls(
            blocks,
            frame,
            count,
            weight,
            frame.origin + sums / weight,
            max(0.0, float(squares - sums @ (sums / weight))),
        )

    @classmethod
    def local(cls, matrix: Array, weight: Floats | None, n_clusters: int, threads: Threads) -> "Cloud":
        return cls.of(cut(Rows(matrix, None, weight), n_clusters, threads))

    @classmethod
    def single(cls, matrix: Array, weight: Floats | None = None) -> "Cloud":
        """Rows as one block, worked on by the calling thread."""
        return cls.of(LocalBlocks([Rows(matrix, None, weight)], Threads(1)))

    @property
    def only_block(self) -> Block | None:
        """The rows, where they are one block in this process."""
        blocks = self.blocks
        return blocks.blocks[0] if isinstance(blocks, LocalBlocks) and len(blocks.blocks) == 1 else None


def refuse_overflow(sums: Array | float) -> None:
    if not np.all(np.abs(sums) < 1e300):
        raise CartwheelError("The values are so large that their squares overflow. Divide them by a constant.")


def _few_rows(rows: Rows) -> list[Array]:
    return [rows.matrix[:: 1 + len(rows.matrix) // 32]]


def _moments(block: Block) -> tuple[int, float, Floats, float]:
    return block.moments


def search_cycles(n_clusters: int, width: int) -> float:
    """Roughly what it costs to measure one row against every centre."""
    return -(-n_clusters // LANES) * (0.56 * width + 3.5)


def cut(rows: Rows, n_clusters: int, threads: Threads) -> LocalBlocks[Rows]:
    """Equal blocks, sized by the work in them and so alike for any number of threads."""
    count, width = rows.matrix.shape
    cycles = count * (search_cycles(n_clusters, width) + width + 20)
    parts = 1
    while count > parts * _MOST_BLOCK_ROWS or cycles > parts * _BLOCK_CYCLES * (2 if parts < 8 else 200):
        parts *= 2
    return LocalBlocks([rows.take(span) for span in spans(count, max(1, -(-count // parts)))], threads)


def frozen(values: Array) -> Array:
    """A contiguous, read-only view: the one array type that kernels are compiled for."""
    view = np.require(values, requirements=("C", "A")).view(np.ndarray)
    view.flags.writeable = False
    return view


@lru_cache(maxsize=2)
def _ones(count: int) -> Floats:
    return frozen(np.ones(count))


def as_block(rows: Rows, frame: Frame) -> Block:
    count, width = rows.matrix.shape
    weight = _ones(count) if rows.weight is None else rows.weight
    coarse = np.empty(count * (width + 1) + LANES, np.float32)[:-LANES].reshape(count, width + 1)
    points, moments = Points(frozen(rows.matrix), frozen(weight), coarse), np.zeros(width + 2 * LANES)
    coarsen(points.matrix, points.weight, *frame, coarse, moments)
    total = float(count if rows.weight is None else weight.sum())
    return Block(points, rows.first, (count, total, moments[LANES:-LANES], sum(moments[:LANES].tolist())))


def arrange(centres: Array, frame: Frame, grouped: bool = True) -> Centres:
    """Lay centres out in panels, with near ones in the same group."""
    exact = np.array(centres, np.float64, order="C")
    count, width = exact.shape
    panel_count = -(-count // LANES)
    groups = min(int(search_cycles(count, width) / _GROUP_CYCLES), max(16, min(width // 2, 64)))
    group_panels = -(-panel_count // groups) if grouped and groups > 2 else panel_count
    if width <= _PAIRED_WIDTH:
        group_panels = min(group_panels + group_panels % 2, panel_count)
    members = np.arange(count, dtype=np.uint32)
    group_of = np.zeros(count + 1, np.uint32)
    if group_panels < panel_count:
        members = _near_together(exact, members, group_panels * LANES)
        group_of[members] = np.arange(count) // (group_panels * LANES)
    panels = np.zeros((panel_count, width + 2, LANES), np.float32)
    panels[:, -1] = FAR
    norms, drift = np.zeros(count, np.float32), np.zeros(count + 1, np.float32)
    group_drift = np.zeros(-(-panel_count // group_panels), np.float32)
    arranged = Centres(exact, *frame, panels, norms, members, group_panels, group_of, drift, group_drift)
    lay_out(arranged)
    return arranged


def _near_together(centres: Floats, members: Array, size: int) -> Array:
    """Order centres by halving them again and again along their longest reach, down to runs of `size`."""
    if len(members) <= size:
        return members
    offsets = centres[members] - centres[members].mean(axis=0)
    offsets /= np.abs(offsets).max() or 1
    along = offsets[:, 0] + 1e-3
    for _ in range(4):
        along = np.einsum("ij,j->i", offsets, np.einsum("i,ij->j", along, offsets))
    ordered, half = members[np.argsort(along, kind="stable")], -(-len(members) // size) // 2 * size
    return np.concatenate([_near_together(centres, part, size) for part in (ordered[:half], ordered[half:])])


def unassigned(points: Points, centres: Centres) -> tuple[Array, Bounds, Scratch]:
    """Labels that name no centre, and bounds that rule none out."""
    padded = -(-len(points.matrix) // LANES) * LANES
    bounds = Bounds(np.zeros(padded, np.float32), np.zeros((len(centres.group_drift), padded), np.float32))
    return np.full(padded, len(centres.exact), np.uint32), bounds, _scratch_for(centres)


def _scratch_for(centres: Centres) -> Scratch:
    count, width = centres.exact.shape
    groups = len(centres.group_drift)
    tile = min(MOST_TILE_ROWS, max(128, 65536 // width // LANES * LANES))  # its coarse rows stay in cache
    return Scratch(
        queues=np.zeros((groups + 1, tile + QUEUE_PADDING), np.uint32),
        lengths=np.empty(groups, np.uint32),
        slots=np.empty(tile + LANES, np.uint32),
        found=np.empty((3, tile + LANES), np.float32),
        homes=np.zeros(tile, np.uint32),
        nearest=np.empty(tile, np.uint32),
        low=np.empty(tile, np.float32),
        squares=np.empty(count),
    )


def nearest_centres(points: Points, centres: Centres) -> tuple[Array, Bounds]:
    count = len(points.matrix)
    labels, bounds, scratch = unassigned(points, centres)
    reassign(points, centres, labels, bounds, scratch, NO_TOTALS, NO_COURSE)
    return labels[:count], Bounds(bounds.upper[:count], bounds.lower[:, :count])
