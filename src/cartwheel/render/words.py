"""Numbers, dates, names and levels as a reader sees them."""

import json
import locale
import math
import re
import sys
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache

import numpy as np

from cartwheel.data.schema import Column
from cartwheel.errors import counted as counted
from cartwheel.escapes import printable as printable

_NEEDS_QUOTES = re.compile(r'[,{}"]|^\s|\s$|^$|^not |\bmissing\b| and | or ')
_ASCII_SIGNS = {"├": "|", "└": "`", "│": "|", "─": "-", "→": "->", "…": "...", "±": "+/-", "²": "^2", "×": "x"}


def encodable(text: str) -> str:
    """Text that `print` can write: with ASCII for our signs, and escapes for letters, that the encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    file_encoding = locale.getpreferredencoding(False)  # of `open(path, "w")`, which `print` may be given instead
    for sign, plain in _ASCII_SIGNS.items():
        if not (sign.encode(encoding, "ignore") and sign.encode(file_encoding, "ignore")):
            text = text.replace(sign, plain)
    return text.encode(encoding, "backslashreplace").decode(encoding)


class PrintableText(str):
    """A string that keeps every character, and that `print` can write in any encoding."""

    def __str__(self) -> str:
        return encodable(super().__str__())


@lru_cache(1 << 16)
def level_text(level: str) -> str:
    """A level, in quotes if it could be mistaken for part of a rule."""
    return printable(json.dumps(level, ensure_ascii=False) if _NEEDS_QUOTES.search(level) else level)


def exact(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def rounded(number: float, digits: int = 4) -> str:
    """The number to `digits` significant digits, or to a whole number if that takes more."""
    size = abs(number)
    if size < 10 ** min(digits, 3) - 1 or not size < 1e15:  # no thousands separator is needed
        return f"{number + 0.0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size)))
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text


def digits_for(magnitude: float, spread: float, digits: int = 4) -> int:
    """How many significant digits tell apart numbers of this size that differ by about `spread`."""
    return min(15, digits + max(0, math.floor(math.log10(abs(magnitude) / spread)))) if magnitude and spread else digits


def value_text(column: Column, value: float) -> str:
    """An encoded value as its column's number, level, boolean or date. Dates are rounded down."""
    if column.kind == "number":
        return exact(value)
    if column.kind == "text":
        return level_text(column.levels[int(value)])
    if column.kind == "boolean" and value in (0, 1):
        return "true" if value else "false"
    if column.kind == "date" and abs(value) < 1e12:
        return str(np.datetime64(math.floor(value), "D"))
    if column.kind == "datetime" and abs(value) < 9e12:
        microseconds = int(Decimal(repr(float(value))).scaleb(6).to_integral_value(ROUND_FLOOR))
        return str(np.datetime64(microseconds, "us")).replace("T", " ").rstrip("0").removesuffix(".")
    return exact(value)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(items: Sequence[str]) -> str:
    """The items joined as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """A plain table: the first columns to the left, and the figures to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, text: str) -> str:
        padding = " " * (widths[index] - cell_len(text))
        return text + padding if index < text_columns else padding + text

    return "\n".join("  ".join(padded(index, text) for index, text in enumerate(row)).rstrip() for row in rows)


def percent(share: float) -> str:
    """A whole percentage, which is 100% or 0% only if the share is exactly that."""
    return "<1%" if 0 < share <= 0.005 else f"{min(share, 0.99) if share < 1 else share:.0%}"
