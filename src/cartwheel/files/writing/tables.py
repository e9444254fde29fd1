"""Writing rows as CSV, TSV, xlsx or Parquet, a batch at a time."""

import gzip
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, NamedTuple

import polars as pl

from cartwheel.data.arrow import without_extension
from cartwheel.data.columns import unnamed
from cartwheel.errors import CartwheelError
from cartwheel.escapes import printable
from cartwheel.files.atomic import PathLike, replacing
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.names import quoted
from cartwheel.files.writing.values import durations_as_seconds, refuse_nested
from cartwheel.notes import Note

_UNWRITABLE = {".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".zip", ".feather", ".arrow", ".bz2", ".xz", ".zst"}


class Batch(NamedTuple):
    """The same rows twice: text files take the user's own cells, and typed files the typed ones."""

    header: list[str]
    cells: pl.DataFrame
    typed: pl.DataFrame
    untyped: list[str]  # columns of the user's text that nothing has given a type


def extended(cells: Cells, columns: Mapping[str, pl.Series], added: Mapping[str, Any]) -> Batch:
    """The user's rows with columns added, under names that the file does not use already."""
    names = cells.table.columns
    new = []
    for wanted, values in added.items():
        name, number = wanted, 1
        while name in names:
            name = f"{wanted}_{(number := number + 1)}"
        if name != wanted:
            cells.origin.note(Note(f"There is a column {quoted(wanted)} already, so the new one is {quoted(name)}."))
        names = [*names, name]
        new.append(pl.Series(name, values.tolist() if getattr(values, "dtype", None) == "O" else values))
    typed = [
        column if column.dtype != pl.String or (found := columns.get(column.name, column)).dtype == pl.String else found
        for column in cells.table
    ]
    return Batch(
        [*(cells.header or cells.table.columns), *names[cells.table.width :]],
        pl.DataFrame([*map(without_extension, cells.table), *new]),
        pl.DataFrame([*typed, *new]),
        [
            column.name
            for column in cells.table
            if column.dtype == pl.String and column.name not in columns and cells.origin.form != parquet.FORM
        ],
    )


def check_table_path(path: PathLike | None) -> None:
    """Refuse a format that cannot be written, before any work is done."""
    suffixes = [suffix.lower() for suffix in Path(path or "").suffixes]
    if _UNWRITABLE.intersection(suffixes[-1:]) or suffixes[-2:] in ([".xlsx", ".gz"], [".parquet", ".gz"]):
        raise CartwheelError(f"Cannot write {path}. Use .csv, .tsv, .csv.gz, .xlsx or .parquet.")


def write_table(batches: Iterable[Batch], path: PathLike | None) -> None:
    """Write by extension, whole or not at all. With no path, write CSV to standard output."""
    check_table_path(path)
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(batches, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    with replacing(path) as draft, ExitStack() as stack:
        if name.endswith(".xlsx"):
            from cartwheel.files.writing.workbooks import write_workbook

            write_workbook(((batch.header, batch.cells, _with_types(batch)) for batch in batches), draft)
        elif name.endswith((".parquet", ".pq")):
            _write_parquet(batches, draft)
        else:
            stream: Any = stack.enter_context(open(draft, "wb"))
            if name.endswith(".gz"):
                stream = stack.enter_context(gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0))
            _write_text(batches, stream, "\t" if name.removesuffix(".gz").endswith((".tsv", ".tab")) else ",")


def _write_text(batches: Iterable[Batch], stream: IO[bytes], separator: str) -> None:
    for number, batch in enumerate(batches):
        refuse_nested(batch.cells)
        header = pl.DataFrame([[name or None for name in batch.header]], orient="row") if number == 0 else None
        for table in (header, pl.DataFrame([durations_as_seconds(column) for column in batch.cells])):
            if table is not None:
                text = table.write_csv(separator=separator, include_header=False)
                if stream.isatty():
                    text = printable(text, keep="\t\n")
                stream.write(text.encode())


def _lossless(column: pl.Series) -> pl.Series:
    """Text as numbers or dates, if that loses nothing of any cell: 01 and 1.50 stay text."""
    name, column = column.name, unnamed(column)
    if not column.count():
        return pl.Series(name, [None] * len(column))
    forms: dict[Any, str] = {
        pl.Int64: r"0|-?[1-9]\d{0,14}",
        pl.Float64: r"-?(0|[1-9]\d{0,14})(\.0|\.\d{0,18}[1-9])?(e[-+]\d\d?)?",
        pl.Date: r"\d{4}-\d\d-\d\d",
        pl.Datetime: r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d",
    }
    for dtype, form in forms.items():
        if all(part.str.contains(f"(?-u)^({form})$").all() for part in (column.head(5), column)):
            if dtype in (pl.Date, pl.Datetime):
                values = column.str.strptime(dtype, "%F" if dtype == pl.Date else "%F %T", strict=False)
            else:
                values = column.cast(dtype, strict=False)
            if values.null_count() == column.null_count():
                return values.alias(name)
    return column.alias(name)


def _with_types(batch: Batch) -> pl.DataFrame:
    untyped = set(batch.untyped)
    return pl.DataFrame([_lossless(column) if column.name in untyped else column for column in batch.typed])


def _write_parquet(batches: Iterable[Batch], path: Path) -> None:
    """polars cannot append to a Parquet file, but it can join parts without holding them in memory."""
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        parts = []
        untyped: list[int] = []
        kinds: dict[int, set[str]] = defaultdict(set)
        for number, batch in enumerate(batches):
            names, typed = batch.typed.columns, _with_types(batch)
            for index, column in enumerate(typed):
                if column.count():
                    kinds[index].add("number" if column.dtype.is_numeric() else str(column.dtype))
            # An untyped column is kept both ways, until every batch has shown whether it has one type.
            untyped = [index for index in map(names.index, batch.untyped) if not number or index in untyped]
            both = [column.alias(str(index)) for index, column in enumerate(typed)]
            both += [batch.typed.to_series(index).alias(f"text {index}") for index in untyped]
            pl.DataFrame(both).write_ipc(part := Path(folder, str(number)), compression="uncompressed")
            parts.append(pl.scan_ipc(part, glob=False))
        for index, found in kinds.items():
            # polars would join them by turning dates and booleans into numbers.
            if index not in untyped and "number" in found and found - {"number", "String"}:
                raise CartwheelError(f"Column {quoted(names[index])} has numbers in some files only. Write to .csv.")
        chosen = [
            f"text {index}" if index in untyped and len(kinds[index]) != 1 else str(index)
            for index in range(len(names))
        ]
        table = pl.concat([part.select(chosen) for part in parts], how="vertical_relaxed")
        table.rename(dict(zip(chosen, names, strict=True))).sink_parquet(path, compression_level=1)
