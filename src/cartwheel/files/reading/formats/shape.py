"""The separator, the names and the first row of a text file, from its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from cartwheel.errors import CartwheelError
from cartwheel.files.read_options import SEPARATORS
from cartwheel.files.reading.cells import Origin
from cartwheel.files.reading.formats.layout import SAMPLE_ROWS, Record, column_names, find_start, is_value
from cartwheel.files.reading.formats.sources import MOST_LINE_BYTES
from cartwheel.files.reading.formats.spaces import single_spaced

_SAMPLE_BYTES = 1 << 16


class Shape(NamedTuple):
    names: list[str]  # one for each field of a row
    header: list[str] | None
    min_fields: int  # a row may lack the unnamed fields that a trailing separator makes
    first_line: int  # of the rows, counted from 1


def find_shape(block: bytes, origin: Origin, expected: Collection[str]) -> Shape:
    options = origin.options
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_BYTES))
    stream = io.BytesIO(block)
    head = [*islice(stream, (options.skip_rows or 0) + 25), *stream.readlines(_SAMPLE_BYTES)]
    lines = [line.decode() for line in blanking_skipped(head, 1, origin, (options.skip_rows or 0) + 1)]
    if lines and lines[0].lstrip().startswith(("{", "[{", "[\n", "<?xml", "<!DOCTYPE", "<html", "%PDF")):
        raise CartwheelError(f"{origin.name} is not a table of CSV, TSV, xlsx or Parquet. Save it as one of those.")
    if declared := re.fullmatch(r'(?i)"?sep=([\t -!#-~])"?[,;\t]*\n', lines[0] if lines else ""):
        lines[0] = "\n"
    separator = origin.separator = options.separator or (declared[1] if declared else _guess_separator(lines))
    origin.form = (
        f"{ {character: name for name, character in SEPARATORS.items()}.get(separator, repr(separator)) }-separated"
    )

    records = _sample(lines, separator)
    first, has_header = find_start(records, origin, expected)
    body = [record for record in records if record.line >= first.line + has_header and record.is_filled]
    fields = Counter(len(record.cells) for record in body or [first]).most_common(1)[0][0]
    min_fields = max(index for index, cell in enumerate(first.cells) if cell.strip()) + 1
    if has_header and fields == len(first.cells) + 1 and _has_row_names(body, lines):
        first, min_fields = Record(first.line, ["", *first.cells]), fields
    elif fields < min_fields or any(record.cell(index) for record in body for index in range(len(first.cells), fields)):
        fields = len(first.cells)
    min_fields = max(
        [min_fields, *(index + 1 for index in range(min_fields, fields) if any(row.cell(index) for row in body))]
    )
    height = 1 + sum(cell.count("\n") for cell in first.cells)
    names = column_names(first if has_header else None, fields, origin)
    return Shape(
        names, first.padded(fields) if has_header else None, min(min_fields, fields), first.line + height * has_header
    )


def blanking_skipped(lines: Sequence[bytes], first: int, origin: Origin, start: int = 0) -> list[bytes]:
    """`lines`, numbered from `first`, with those before `start` or in --skip-line blanked, so that none moves."""
    skipped = set(origin.options.skip_line)
    return [b"\n" if number < start or number in skipped else line for number, line in enumerate(lines, first)]


def _sample(lines: Sequence[str], separator: str) -> list[Record]:
    if separator == " ":
        lines = [line.decode() for line in io.BytesIO(single_spaced("".join(lines).encode()))]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    records, line, is_terse = [], 1, separator == "," and ", " not in "".join(lines[-1:])
    for cells in reader:
        if cells:
            records.append(Record(line, cells, lines[line - 1] if is_terse else ""))
            if len(records) == SAMPLE_ROWS:
                break
        line = reader.line_num + 1
    return records


def _guess_separator(lines: Sequence[str]) -> str:
    """The separator that splits most rows into the same number of fields, and then into most numbers."""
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
    """Whether one name stands above cells that merely have a space in them, as a date and a time do."""
    return len(rows[0]) == 1 and len(rows) > 1 and len(rows[1]) == 2 and is_value(rows[1][1])


def _has_row_names(body: Sequence[Record], lines: Sequence[str]) -> bool:
    """R's `write.table` puts no name above its row names, which are quoted or count from 1."""
    firsts = [record.cell(0) for record in body]
    if len(set(firsts)) < len(firsts) or not any(record.cells[-1].strip() for record in body):
        return False
    counts = len(firsts) > 2 and firsts == [str(number + 1) for number in range(len(firsts))]
    written = [lines[record.line - 1] for record in body]
    return counts or all(line.startswith('"') and line.count('"') < 2 * len(body[0].cells) for line in written)
