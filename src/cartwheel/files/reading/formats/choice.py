"""A file's format comes from its first bytes."""

from collections.abc import Collection, Iterator

from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.delimited import delimited_cells
from cartwheel.files.reading.formats.parquet import parquet_cells
from cartwheel.files.reading.formats.sources import disk_path, opened

_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_parquet(mark: bytes) -> bool:
    return mark.startswith(b"PAR1") and not mark.decode("latin-1").isprintable()


def is_workbook(mark: bytes) -> bool:
    return mark.startswith(_WORKBOOK_MARKS)


def file_cells(origin: Origin, expected: Collection[str], streaming: bool) -> Iterator[Cells]:
    with opened(origin.path) as stream:
        mark, path = stream.peek(8)[:8], disk_path(stream)
        if is_workbook(mark):
            from cartwheel.files.reading.formats.workbooks import workbook_cells

            yield workbook_cells(stream.read(), origin, expected)
        elif is_parquet(mark):
            yield from parquet_cells(path or stream.read(), origin, streaming)
        else:
            yield from delimited_cells(stream, origin, expected)
