"""One file's rows, a batch at a time, whatever its format."""

from collections.abc import Collection, Iterator
from typing import IO

from cartwheel.errors import ON_WORKERS
from cartwheel.files.reading.capacity import require_memory, text_bytes
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.choice import is_parquet, is_workbook
from cartwheel.files.reading.formats.delimited import Splitter, block_cells, delimited_cells
from cartwheel.files.reading.formats.parquet import parquet_cells
from cartwheel.files.reading.formats.parquet_pages import row_group_sizes
from cartwheel.files.reading.formats.sources import BLOCK_BYTES, disk_path, opened

_BATCH_TEXT_BYTES = 1 << 26


def file_cells(
    origin: Origin, expected: Collection[str], streaming: bool, split: Splitter = block_cells
) -> Iterator[Cells]:
    """`expected` are the names that a model wants. With `streaming`, the caller holds one batch at a time."""
    with opened(origin.path) as stream:
        signature = stream.peek(8)[:8]
        if is_workbook(signature):
            from cartwheel.files.reading.formats.workbooks import workbook_cells

            yield workbook_cells(_all_bytes(stream, origin), origin, expected)
        elif is_parquet(signature):
            source = disk_path(stream) or _all_bytes(stream, origin)
            sizes = row_group_sizes(source, origin.name)
            if streaming:
                require_memory(max(sizes, default=0), origin.name, "Save it with smaller row groups.")
                for cells in parquet_cells(source, origin, streaming):
                    yield from _within_text_limit(cells)
            else:
                require_memory(sum(sizes), origin.name, ON_WORKERS)
                yield from parquet_cells(source, origin, streaming)
        else:
            yield from delimited_cells(stream, origin, expected, split)


def _all_bytes(stream: IO[bytes], origin: Origin) -> bytes:
    blocks, size = [], 0
    while block := stream.read(BLOCK_BYTES):
        blocks.append(block)
        require_memory(size := size + len(block), origin.name)  # for the joined copy
    return b"".join(blocks)


def _within_text_limit(cells: Cells) -> Iterator[Cells]:
    """Parquet stores a repeated string once, so a batch of few rows can be gigabytes when it is written out."""
    start = 0
    for length in (text_bytes(cells.table).cum_sum() // _BATCH_TEXT_BYTES).unique_counts().to_list() or [0]:
        yield cells.rows(slice(start, start := start + length))
