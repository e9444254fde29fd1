"""Text with a separator, cut into cells.

polars cuts tidy blocks. It pads a short row in silence and fails on a stray quote, so any block that
is not provably tidy goes to the `csv` module, which also knows the line of a fault.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, NamedTuple

import polars as pl

from cartwheel.errors import CartwheelError, counted
from cartwheel.files.read_options import SEPARATORS
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats.layout import SAMPLE_ROWS, Record, column_names, find_start, is_value
from cartwheel.files.reading.formats.sources import MOST_LINE_BYTES, text_blocks

_SAMPLE_BYTES = 1 << 16


class Shape(NamedTuple):
    names: list[str]  # one for each field of a row
    header: list[str] | None
    least: int  # a row may lack the unnamed fields that a trailing separator makes
    first_line: int


def delimited_cells(stream: IO[bytes], origin: Origin, expected: Collection[str]) -> Iterator[Cells]:
    blocks = text_blocks(stream, origin)
    origin.separator = origin.options.separator or ","
    first = next(blocks, (1, b""))
    shape = find_shape(first[1], origin, expected)
    for line, block in chain([first], blocks):
        yield block_cells(block, line, shape, origin)


def find_shape(block: bytes, origin: Origin, expected: Collection[str]) -> Shape:
    options = origin.options
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))
    source = io.BytesIO(block)
    head = [*islice(source, (options.skip_rows or 0) + 25), *source.readlines(_SAMPLE_BYTES)]
    lines = [line.decode() for line in _without(head, 1, origin, (options.skip_rows or 0) + 1)]
    if lines and lines[0].lstrip().startswith(("{", "[{", "[\n", "<?xml", "<!DOCTYPE", "<html", "%PDF")):
        raise CartwheelError(f"{origin.name} is not a table of CSV, TSV, xlsx or Parquet. Save it as one of those.")
    if declared := re.fullmatch(r'(?i)"?sep=([\t -!#-~])"?[,;\t]*\n', lines[0] if lines else ""):
        lines[0] = "\n"
    separator = origin.separator = options.separator or (declared[1] if declared else _guess_separator(lines))
    origin.form = f"{ {mark: name for name, mark in SEPARATORS.items()}.get(separator, repr(separator)) }-separated"

    records = _sample(lines, separator)
    first, has_header = find_start(records, origin, expected)
    body = [record for record in records if record.line >= first.line + has_header and record.filled]
    fields = Counter(len(record.cells) for record in body or [first]).most_common(1)[0][0]
    least = max(place for place, cell in enumerate(first.cells) if cell.strip()) + 1
    if has_header and fields == len(first.cells) + 1 and _has_row_names(body, lines):
        first, least = Record(first.line, ["", *first.cells]), fields
    elif fields < least or any(record.cell(place) for record in body for place in range(len(first.cells), fields)):
        fields = len(first.cells)
    least = max([least, *(place + 1 for place in range(least, fields) if any(row.cell(place) for row in body))])
    height = 1 + sum(cell.count("\n") for cell in first.cells)
    names = column_names(first if has_header else None, fields, origin)
    return Shape(
        names, first.padded(fields) if has_header else None, min(least, fields), first.line + height * has_header
    )


def block_cells(block: bytes, line: int, shape: Shape, origin: Origin) -> Cells:
    separator = origin.separator or ","
    if line < shape.first_line:
        *above, block = block.split(b"\n", shape.first_line - line)
        line += len(above)
    if origin.options.skip_line:
        block = b"".join(_without(io.BytesIO(block).readlines(), line, origin))
    if separator == " ":
        block = b"".join(map(_single_spaced, io.BytesIO(block)))
    table, lines = _cut_tidy(block, line, shape, separator) or _cut_any(block, line, shape, origin)
    cells = Cells(table, lines, shape.header, origin)
    return cells.filter(~lines.is_in(list(origin.options.skip_line))) if origin.options.skip_line else cells


def _without(lines: Sequence[bytes], first: int, origin: Origin, start: int = 0) -> list[bytes]:
    """Skipped lines are made blank, so that the others keep their numbers."""
    skipped = set(origin.options.skip_line)
    return [b"\n" if number < start or number in skipped else line for number, line in enumerate(lines, first)]


def _single_spaced(line: bytes) -> bytes:
    return b" ".join(re.findall(rb'(?:"[^"]*")+(?!\S)|\S+', line) if b'"' in line else line.split()) + b"\n"


def _sample(lines: Sequence[str], separator: str) -> list[Record]:
    if separator == " ":
        lines = [_single_spaced(line.encode()).decode() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    records, line = [], 1
    for cells in reader:
        if cells:
            records.append(
                Record(line, cells, is_prose=separator == "," and ", " in lines[line - 1] and ", " not in lines[-1])
            )
            if len(records) == SAMPLE_ROWS:
                break
        line = reader.line_num + 1
    return records


def _guess_separator(lines: Sequence[str]) -> str:
    """The one that cuts most rows into the same number of fields, and then into most numbers."""
    lines = list(islice((line for line in lines if line.strip()), 50))
    best, best_score = ",", (0, 0.0)
    for separator in SEPARATORS.values():
        if best_score[0] == len(lines) and separator == " ":
            break
        if not any(separator in line or (separator == " " and "\t" in line) for line in lines):
            continue
        rows = [record.cells for record in _sample(lines, separator)]
        fields, count = Counter(map(len, reversed(rows))).most_common(1)[0]
        if fields == 1 and len(rows[0]) > 1 and separator != " " and len(rows) < 4:
            fields, count = len(rows[0]), 1
        cells = [cell.strip() for row in [row for row in rows if len(row) == fields][-3:] for cell in row[:100]]
        numeric = sum(map(is_value, cells)) / len(cells)
        # Spaces also stand inside names, dates and numbers, so they must make a better case.
        outdoes = numeric > best_score[1] or (numeric == 1 and count == len(rows))
        if separator == " " and (not outdoes or (count < len(rows) and numeric < 0.5) or _one_name(rows)):
            continue
        if fields > 1 and (count, numeric) > best_score:
            best, best_score = separator, (count, numeric)
    return best


def _one_name(rows: Sequence[Sequence[str]]) -> bool:
    return len(rows[0]) == 1 and len(rows) > 1 and len(rows[1]) == 2 and is_value(rows[1][1])


def _has_row_names(body: Sequence[Record], lines: Sequence[str]) -> bool:
    """R's `write.table` puts no name above its row names, which are quoted or count from 1."""
    firsts = [record.cell(0) for record in body]
    if len(set(firsts)) < len(firsts) or not any(record.cells[-1].strip() for record in body):
        return False
    counts = len(firsts) > 2 and firsts == [str(number + 1) for number in range(len(firsts))]
    written = [lines[record.line - 1] for record in body]
    return counts or all(line.startswith('"') and line.count('"') < 2 * len(body[0].cells) for line in written)


def _has_spaced_quotes(block: bytes, separator: str) -> bool:
    """Whether a quoted cell has spaces before it, as in `1, "a"`. Otherwise spaces are left in their cells."""
    pattern = f'[{re.escape(separator)}\n] +"[^"]'.encode()
    return separator != " " and b' "' in block and re.search(pattern, b"\n" + block) is not None


def _cut_tidy(block: bytes, line: int, shape: Shape, separator: str) -> tuple[pl.DataFrame, pl.Series] | None:
    has_quotes = b'"' in block
    if has_quotes and _has_spaced_quotes(block, separator):
        return None
    with suppress(pl.exceptions.PolarsError):
        schema = dict.fromkeys(shape.names, pl.String)
        table = pl.read_csv(
            block, has_header=False, schema=schema, separator=separator, quote_char='"' if has_quotes else None
        )
        lines = pl.int_range(line, line + table.height, eager=True)
        if has_quotes and block.count(b"\n") != table.height:
            breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            lines += table.select(breaks.cum_sum().shift(fill_value=0)).to_series()
        if not table.to_series(-1).has_nulls():
            return table, lines
        bare = pl.Series([block[:-1]]).cast(pl.String)
        bare = (bare.str.replace_all('"[^"]*"', "q") if has_quotes else bare).str.split("\n")[0]
        if len(bare) == table.height:
            whole = bare.str.count_matches(separator, literal=True) == table.width - 1
            if whole.all():
                return table, lines
            if (whole | (bare == "")).all():
                return table.filter(whole), lines.filter(whole)
    return None


def _cut_any(block: bytes, line: int, shape: Shape, origin: Origin) -> tuple[pl.DataFrame, pl.Series]:
    separator, width = origin.separator or ",", len(shape.names)
    text = block.decode()
    if separator != " ":
        text = re.sub(f'" +(?=[{re.escape(separator)}\n])', '"', text)
    spaced = _has_spaced_quotes(block, separator)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=spaced, strict=True)
    rows, lines, start = [], [], line
    try:
        for cells in reader:
            if shape.least <= len(cells) <= width or (width == 1 and not cells):
                rows.append(cells + [""] * (width - len(cells)))
                lines.append(start)
            elif "".join(cells).strip():
                raise origin.error(
                    start,
                    f"the row has {counted(len(cells), 'field')}, where the table has {width} ({origin.form}). "
                    f"Correct it, leave it out with --skip-line {start}, or give --separator.",
                )
            start = line + reader.line_num
    except csv.Error:
        raise origin.error(
            start, f'a quote (") opens a cell and does not close it. Correct it, or give --skip-line {start}.'
        ) from None
    columns = zip(*rows, strict=True) if rows else [()] * width
    table = {name: [cell or None for cell in column] for name, column in zip(shape.names, columns, strict=True)}
    return pl.DataFrame(table, schema=dict.fromkeys(shape.names, pl.String)), pl.Series(lines, dtype=pl.Int64)
