"""Numbers, dates, names and levels as a reader sees them."""

import json
import math
import re
from collections.abc import Sequence
from decimal import ROUND_FLOOR, Decimal
from functools import lru_cache

import numpy as np

from cartwheel.data.schema import Column
from cartwheel.errors import counted as counted

# Control characters, line separators and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NEEDS_QUOTES = re.compile(r'[,{}"]|^\s|\s$|^$|^not |\bmissing\b| and | or ')


def printable(text: str) -> str:
    """A user's text, with whatever could steer a terminal or break a line written as an escape."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


@lru_cache(1 << 16)
def level_text(level: str) -> str:
    """Quoted where it could be mistaken for part of a rule."""
    return printable(json.dumps(level, ensure_ascii=False) if _NEEDS_QUOTES.search(level) else level)


def exact(number: float) -> str:
    """The shortest text that reads back as the same number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def rounded(number: float, digits: int = 4) -> str:
    """So many significant digits, but never fewer than the whole part has."""
    size = abs(number)
    if size < 10 ** min(digits, 3) - 1 or not size < 1e15:  # with no thousands to part
        return f"{number + 0.0:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(size)))
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text


def digits_for(magnitude: float, spread: float, digits: int = 4) -> int:
    """How many significant digits tell apart numbers of this size that differ by about `spread`."""
    return min(15, digits + max(0, math.floor(math.log10(abs(magnitude) / spread)))) if magnitude and spread else digits


def value_text(column: Column, value: float) -> str:
    """An encoded value in its column's own terms. A date is the last one at or before it."""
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


def listed(items: Sequence[str]) -> str:
    """As in: a, b and c."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def without_options(note: str) -> str:
    """A note for a page, where an aside such as (--keep uses a column anyway) is of no use."""
    return re.sub(r" \(--[a-z-]+ [a-z ]+\)", "", note)


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """A plain table: the first columns to the left, and the figures to the right."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, text: str) -> str:
        padding = " " * (widths[place] - cell_len(text))
        return text + padding if place < text_columns else padding + text

    return "\n".join("  ".join(padded(place, text) for place, text in enumerate(row)).rstrip() for row in rows)


def percent(share: float) -> str:
    """Only the whole reads 100%, and only nothing 0%."""
    return "<1%" if 0 < share <= 0.005 else f"{min(share, 0.99) if share < 1 else share:.0%}"
