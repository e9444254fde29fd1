"""Measuring a sheet before it is loaded.

fastexcel allocates the whole rectangle around a sheet's values and a copy of each cell's text, and ends the process
if it cannot. A file of a few kilobytes can ask for gigabytes.
"""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from string import ascii_uppercase, digits
from xml.etree import ElementTree

import polars as pl

from cartwheel.data.limits import MOST_SHEET_CELLS, refuse_past
from cartwheel.errors import CartwheelError, counted
from cartwheel.files.reading.capacity import require_memory
from cartwheel.files.reading.names import quoted

_BYTES_PER_CELL = 100  # of the rectangle, filled or not
_SMALL_RECTANGLE = 4_000_000
_MOST_CELLS_PER_VALUE = 100
_XML_CHUNK_BYTES = 1 << 20
_FILLED_CELL = r"<(?:\w+:)?c\s[^>]*[^/]>(?:\s*<(?:\w+:)?v>\d+)?"
_SHARED_STRING = r"(?s)<(?:\w+:)?si\s*/>|<(?:\w+:)?si>.*?</(?:\w+:)?si>"
_DAMAGE = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, LookupError, EOFError, RuntimeError, UnicodeError)


def require_memory_to_open(source: bytes, file_name: str) -> None:
    """Opening a workbook loads all its shared strings."""
    with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(source)) as book:  # damage is for fastexcel to report
        require_memory(4 * sum(part.file_size for part in _shared_strings(book)), file_name)


def refuse_vast_sheet(source: bytes, sheet: str, file_name: str) -> None:
    subject = f"Sheet {quoted(sheet)} of {file_name}"
    height = width = value_count = text_size = 0
    with suppress(*_DAMAGE), zipfile.ZipFile(io.BytesIO(source)) as book:
        part = book.getinfo(_part_of(book, sheet))
        require_memory(part.file_size, subject)
        shared = "".join(book.read(found).decode(errors="replace") for found in _shared_strings(book))
        lengths = pl.Series([shared]).str.extract_all(_SHARED_STRING)[0].str.len_bytes().cast(pl.Int64)
        for cells in _filled_cells(book, part):
            addresses = cells.str.extract(r"""\sr=["']([A-Z]+\d*)""").drop_nulls()
            rows = addresses.str.strip_chars_start(ascii_uppercase).cast(pl.Int64, strict=False)
            letters = addresses.str.strip_chars_end(digits).unique()
            height, width = max([height, *rows.top_k(1).drop_nulls()]), max([width, *map(_column_number, letters)])
            indices = cells.str.extract(r"""\st=["']s["'][^>]*>[^>]*>(\d+)""").cast(pl.Int64, strict=False)
            text_size += int(lengths.gather(indices.filter(indices < len(lengths))).sum())
            value_count += len(cells)
    if height * width > max(_SMALL_RECTANGLE, _MOST_CELLS_PER_VALUE * value_count):
        raise CartwheelError(
            f"{subject} has only {counted(value_count, 'value')}, but they reach row {height:,} and column {width:,}. "
            "Delete the stray cell far from the table (Ctrl+End goes there), or save the table alone as CSV."
        )
    refuse_past(MOST_SHEET_CELLS, height * width, subject, "cells", "Save the table as CSV.")
    require_memory(_BYTES_PER_CELL * height * width + 4 * text_size, subject)


def _shared_strings(book: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [part for part in book.infolist() if part.filename.lower() == "xl/sharedstrings.xml"]


def _part_of(book: zipfile.ZipFile, sheet: str) -> str:
    """The name of the sheet's XML within the archive."""
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    entries = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {entry.get("name"): value for entry in entries for key, value in entry.items() if key.endswith("}id")}
    return posixpath.join("/xl", targets[ids[sheet]]).lstrip("/")


def _filled_cells(book: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[pl.Series]:
    """The opening tag of each cell that has content, and the digits that its value starts with."""
    with book.open(part) as stream:
        rest = b""
        while chunk := stream.read(_XML_CHUNK_BYTES):
            text, _, rest = (rest + chunk).rpartition(b"c>")
            yield pl.Series([text.decode(errors="replace")]).str.extract_all(_FILLED_CELL)[0]


def _column_number(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters, 0)
