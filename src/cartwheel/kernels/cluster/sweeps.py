"""Vectorised passes over a chunk of rows, which queue those that must be searched.

Arrays with an entry for each row are padded to a multiple of eight.
"""

from collections.abc import Callable

from cartwheel.kernels.cluster.screen import QUEUE_PADDING
from cartwheel.kernels.lanes import BYTE, INT32, LANES, Lanes, Value

MAX_CHUNK_ROWS = 2048
UP, DOWN = 1 + 2.0**-22, 1 - 2.0**-22  # bounds round outward
TINY = 1e-15  # and this keeps them clear of underflow


def list_rows(lanes: Lanes, count: Value, queue: Value, picks: Callable[[Value], Value]) -> Value:
    """Queue the indices below `count` whose lane is true in `picks(index)`, and return how many there are."""
    builder, masks = lanes.builder, lanes.stack_array(BYTE, MAX_CHUNK_ROWS // LANES + 1)
    # The masks come first: some processors hold back every load until the address of an earlier store is known.
    with lanes.loop(0, count, LANES) as index:
        builder.store(builder.bitcast(picks(index), BYTE), lanes.at(masks, lanes.byte_index(index)))

    def append(index: Value, length: Value) -> list[Value]:
        picked, number = lanes.set_lanes(lanes.item(masks, lanes.byte_index(index)))
        lanes.store(builder.add(picked, lanes.spread_int(index)), queue.data, length)
        return [lanes.plus(length, number)]

    last = lanes.at(masks, lanes.byte_index(count))
    inside = builder.not_(builder.shl(BYTE(-1), builder.trunc(builder.and_(count, lanes.whole(LANES - 1)), BYTE)))
    builder.store(builder.and_(builder.load(last), inside), last)
    (length,) = lanes.fold(0, count, [lanes.whole(0)], append, LANES)
    for offset in range(0, QUEUE_PADDING, LANES):
        lanes.store(lanes.constant(INT32, 0), queue.data, lanes.plus(length, offset))
    return length


def fetch_next(lanes: Lanes, pointer: Value, index: Value) -> None:
    """Start loading what a sweep will soon reach. The hardware would not, across a page's end."""
    lanes.prefetch(lanes.at(pointer, lanes.plus(index, MAX_CHUNK_ROWS // 2)))
