"""A Parquet file, whose columns have types already."""

from collections.abc import Iterator

import polars as pl

from cartwheel.data.arrow import pandas_roles
from cartwheel.data.limits import MOST_COLUMNS, refuse_past
from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.layout import Record, column_names

FORM = "Parquet"
_BATCH_CELLS = 1 << 21


def parquet_cells(source: str | bytes, origin: Origin, streaming: bool, span: slice | None = None) -> Iterator[Cells]:
    origin.form = FORM
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        written = scan.collect_schema().names()
        if not written:
            raise CartwheelError(f"{origin.name} is empty.")
        refuse_past(MOST_COLUMNS, len(written), origin.name, "columns")
        names = column_names(Record(0, written), len(written), origin)
        origin.pandas = pandas_roles(pl.read_parquet_metadata(source).get("pandas"))
        size = max(1000, _BATCH_CELLS // len(names))
        scan, line = (scan, 1) if span is None else (scan[span], span.start + 1)
        for table in scan.collect_batches(chunk_size=size) if streaming else [scan.collect()]:
            table.columns = names
            lines = pl.int_range(line, line + table.height, eager=True)
            line += table.height
            cells = Cells(table, lines, written, origin)
            yield cells.filter(~lines.is_in(list(origin.options.skip_line))) if origin.options.skip_line else cells
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise damaged(origin.name) from error


def damaged(name: str) -> CartwheelError:
    return CartwheelError(f"{name} cannot be read as Parquet: it is damaged or cut short.")


def shape(path: str) -> tuple[int, int]:
    """The numbers of rows and columns, from the file's footer. A damaged file counts as empty, until it is read."""
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        return scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return 0, 0
