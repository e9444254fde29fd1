"""One file of a table, or a span of one, which can be sent to a worker and read there."""

import io
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cartwheel.data.schema import Notation
from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.batches import file_cells
from cartwheel.files.reading.capacity import joined_within_memory
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.formats.choice import is_parquet, is_workbook
from cartwheel.files.reading.formats.delimited import block_cells
from cartwheel.files.reading.formats.parquet_pages import row_group_sizes
from cartwheel.files.reading.formats.shape import find_shape
from cartwheel.files.reading.formats.sources import disk_path, last_record_end, opened, text_blocks
from cartwheel.files.reading.names import folded, quoted_list
from cartwheel.files.reading.totals import typed_without_totals, without_footnotes
from cartwheel.notes import RowsLeftOut

PARTITION_BYTES = 1 << 26  # of text
PARTITION_CELLS = 1 << 23  # of Parquet
_TOTALLED_CELLS = 1 << 20  # a file that a person could have given a totals row


@dataclass(frozen=True)
class FirstFile:
    """The first file's columns, which every other file must have."""

    name: str
    columns: list[str]
    header: list[str] | None
    is_parquet: bool


@dataclass(frozen=True)
class FilePartition:
    path: str
    name: str  # below the table's folder
    number: int  # of its file
    options: ReadOptions
    training: Notation
    first_file: FirstFile
    values: Mapping[str, Any]  # the columns that its folders name
    span: slice | None = None  # rows of Parquet, or bytes of text
    first_line: int = 1

    def batches(self, streaming: bool = True) -> Iterator[Cells]:
        origin = Origin(self.path, self.options, self.training, label=self.name)
        if self.span is None:
            batches = file_cells(origin, self.first_file.columns, streaming)
        elif self.first_file.is_parquet:
            batches = parquet.parquet_cells(self.path, origin, streaming, self.span)
        else:
            batches = self._text_batches(origin, self.span)
        return (self._with_folder_columns(self._aligned(cells)) for cells in batches)

    def cells(self) -> Cells:
        """The rows that are not empty, less footnotes."""
        cells = joined_within_memory(self.batches(streaming=False))
        return without_footnotes(cells.filter(cells.filled()))

    def cells_without_totals(self) -> Cells:
        """`cells`, less a small file's totals, which would no longer add up once it is joined to others."""
        cells = self.cells()
        is_small = self.span is None and cells.table.height * cells.table.width < _TOTALLED_CELLS
        if self.first_file.is_parquet or not is_small or cells.table.height < 3:
            return cells
        origin = cells.origin.for_trial()
        rows = typed_without_totals(replace(cells, origin=origin))[0]
        cells.origin.notes.extend(note for note in origin.notes if isinstance(note, RowsLeftOut))
        return replace(rows, origin=cells.origin)

    def cut(self) -> list["FilePartition"]:
        """Partitions of a bounded size. Zipped text, and text in two-byte units, cannot be entered midway."""
        with opened(self.path) as stream:
            signature, is_plain = stream.peek(8)[:8], disk_path(stream) is not None
            if is_plain and is_parquet(signature) and self.first_file.is_parquet:
                row_group_sizes(self.path, self.name)  # checks the pages here, and not again for each span
                count, size = parquet.shape(self.path)[0], max(1, PARTITION_CELLS // len(self.first_file.columns))
                size = -(-count // max(1, -(-count // size))) or 1
                return [replace(self, span=slice(at, at + size)) for at in range(0, count, size)] or [self]
            is_text = not (is_parquet(signature) or is_workbook(signature) or self.first_file.is_parquet)
            has_plain_lines = is_plain and is_text and "a\n".encode(self.options.encoding).endswith(b"a\n")
            if has_plain_lines and os.path.getsize(self.path) > PARTITION_BYTES:
                return list(self._text_partitions(stream))
        return [self]

    def _text_partitions(self, stream: Any) -> Iterator["FilePartition"]:
        start, line, text = 0, 1, b""
        while True:
            text += (more := stream.read(PARTITION_BYTES))
            if end := last_record_end(text) if more else len(text):
                yield replace(self, span=slice(start, start + end), first_line=line)
                start, line, text = start + end, line + text.count(b"\n", 0, end), text[end:]
            if not more:
                return

    def _text_batches(self, origin: Origin, span: slice) -> Iterator[Cells]:
        origin.separator = self.options.separator or ","
        with opened(self.path) as stream:
            shape = find_shape(next(text_blocks(stream, origin))[1], origin, self.first_file.columns)
            stream.seek(span.start)
            text = io.BytesIO(stream.read(span.stop - span.start))
        for line, block in text_blocks(text, origin, self.first_line):
            yield block_cells(block, line, shape, origin)

    def _aligned(self, cells: Cells) -> Cells:
        """The cells with the first file's column names, in its order."""
        first_file, names = self.first_file, cells.table.columns
        if first_file.is_parquet != (cells.origin.form == parquet.FORM):
            raise CartwheelError(
                f"Of {first_file.name} and {self.name}, only one is Parquet. Give a pattern for one kind."
            )
        if names != first_file.columns:
            by_name = {folded(name): name for name in cells.pick(cells.used_indices()).table.columns}
            by_name |= {name: name for name in names}
            found = {name: by_name.get(name, by_name.get(folded(name))) for name in first_file.columns}
            if absent := [name for name, own in found.items() if own is None]:
                raise CartwheelError(f"{self.name} lacks {quoted_list(absent)}, which {first_file.name} has.")
            if extra := [names[index] for index in cells.used_indices() if names[index] not in found.values()]:
                raise CartwheelError(f"{self.name} has {quoted_list(extra)}, which {first_file.name} lacks.")
            cells = replace(
                cells, table=pl.DataFrame([cells.table[str(own)].alias(name) for name, own in found.items()])
            )
        return replace(cells, header=first_file.header)

    def _with_folder_columns(self, cells: Cells) -> Cells:
        """The cells with the folders' columns put first, so that the default target is still the file's last."""
        added = [
            pl.repeat(value, cells.table.height, dtype=pl.Int64 if isinstance(value, int) else None, eager=True).alias(
                name
            )
            for name, value in self.values.items()
            if name not in self.first_file.columns
        ]
        if not added:
            return cells
        if not self.first_file.is_parquet:
            added = [pl.select(pl.when(cells.filled()).then(column.cast(pl.String))).to_series() for column in added]
        header = cells.header and [*(column.name for column in added), *cells.header]
        return replace(cells, table=pl.DataFrame([*added, *cells.table]), header=header)
