"""Numbers as people write them: 1234.5, 1,234.5, 1.234,5, 1 234,5, (12), $12 and 12%."""

import re
from typing import Any

import polars as pl

from cartwheel.data.spelling import GAPS as GAPS

_CURRENCY = "[$€£¥₹₩]"
_FULL_WIDTH = dict(zip("０１２３４５６７８９．，－＋％￥−–\xa0\u202f\u2009’", "0123456789.,-+%¥--   '", strict=True))
HEAD_ROWS = 50
_PLAINLY_DECIMAL = re.compile(r"[-+]?(0?[.,]\d+|\d{4,}[.,]\d+|\d+[.,](\d\d?|\d{4,}))([eE][-+]?\d+)?")


def number_readings(text: pl.Series, plain: pl.Series) -> dict[str, pl.Series]:
    """The values under each decimal mark that is not ruled out, with null for a cell that is then no number.

    `plain` is `text` cast to floats, which settles most columns.
    """
    settled = starts_with_decimals(text)
    if plain.null_count() == text.null_count():
        if settled:
            return {".": plain}
        if not text.str.contains(".", literal=True).any():
            return {".": plain, ",": plain}
        fits = pl.first().str.contains(r"(?-u)^[-+]?[1-9]\d{0,2}\.\d{3}$")  # where the point may mark thousands
        thousands = pl.when(fits).then((pl.last() * 1000).round()).when(~pl.first().str.contains(".", literal=True))
        both = pl.LazyFrame([text.alias("text"), plain.alias("plain")])
        return {".": plain, ",": both.select(thousands.then(pl.last()).alias("")).collect().to_series()}
    if settled and not text.str.contains(".", literal=True).any():
        swapped = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if swapped.null_count() == text.null_count():
            return {",": swapped}

    share = None
    if text.str.contains(r"[^-+0-9.,]|[0-9]-$").any():
        text = text.str.replace_many(_FULL_WIDTH).str.replace(r"^\((.+)\)$|^(.*[0-9])-$", "-$1$2")
        share = text.str.ends_with("%")
        # Only one sign is taken off, so that a price in another currency is reported and not mixed in.
        sign = text.str.extract(f"({_CURRENCY}|%)").drop_nulls().head(1).to_list()
        if sign == ["%"] and not (share | (text == "0") | text.str.contains(r"^\D*$")).all():
            sign = []  # is a bare 12 among percentages 12 or 0.12?
        if sign:
            text = text.str.replace(rf"^(-?)[{sign[0]}] ?| ?[{sign[0]}]$", "$1")
    return {".": _values(text, ".", ",", share), ",": _values(text, ",", ".", share)}


def _values(text: pl.Series, decimal: str, group: str, share: pl.Series | None) -> pl.Series:
    bare = rf"(\d+([{decimal}]\d*)?|[{decimal}]\d+)([eE][-+]?\d+)?"
    thousands = rf"[1-9]\d{{0,2}}([{group} ']\d{{3}})+"
    lakhs = rf"[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    fits = text.str.contains(rf"(?-u)^[-+]?({bare}|({thousands}|{lakhs})([{decimal}]\d*)?|(?i:inf|infinity))$")
    plain = text.str.replace_many({group: "", " ": "", "'": "", decimal: "."})
    if share is not None and share.any():
        plain = (plain + "e-2").zip_with(share, plain)  # exact, where dividing by 100 is not
    return plain.cast(pl.Float64, strict=False).set(~fits, None)


def starts_with_decimals(text: pl.Series) -> bool:
    """Whether a cell in the first rows has a point or a comma that cannot mark thousands."""
    return any(_PLAINLY_DECIMAL.fullmatch(cell) for cell in text.head(HEAD_ROWS).to_list() if cell)


def starts_with_fractions(numbers: pl.Series) -> bool:
    """Whether a number in the first rows is not whole, which spares most columns a pass over the rest."""
    return any(value % 1 > 0 for value in numbers.head(HEAD_ROWS).to_list() if value)


def whole_if_possible(numbers: pl.Series) -> pl.Series:
    """The column as Int64 if all its numbers are whole, since 3 and 3.0 are two ways to save one value."""
    if starts_with_fractions(numbers):
        return numbers
    extremes: list[Any] = [numbers.min(), numbers.max()]
    if None in extremes or max(map(abs, extremes)) >= 2**53:
        return numbers
    return numbers.cast(pl.Int64) if (numbers.floor() == numbers).all() else numbers
