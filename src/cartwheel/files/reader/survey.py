"""A first look at every column of text, in a few calls for the whole table: each call to polars has its cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from cartwheel.files.reader.words import FEW_LEVELS

_FLOAT_WORDS = ("nan", "inf", "infinity")


class Survey(NamedTuple):
    text: pl.Series  # without spaces around its cells, and with null for an empty one
    plain: pl.Series  # its cells that are bare numbers: Int64 if that takes them all as written, or else Float64
    distinct: list[str]  # its first FEW_LEVELS different cells, unless all are bare numbers

    @property
    def is_plain(self) -> bool:
        return self.plain.null_count() == self.text.null_count()


def survey(table: pl.DataFrame, missing: Sequence[str]) -> dict[str, Survey]:
    texts = {column.name: column for column in table if column.dtype == pl.String}
    if missing:
        texts = _each(texts, _trimmed(missing))
    found = _surveyed(texts)
    untidy = {
        name: text
        for name, (text, _, distinct) in found.items()
        if len(distinct) == FEW_LEVELS or any(not cell or cell != cell.strip() for cell in distinct)
    }
    trimmed = _each(untidy, _trimmed(()))
    return found | _surveyed({name: text for name, text in trimmed.items() if not text.equals(untidy[name])})


def _trimmed(missing: Sequence[str]) -> pl.Expr:
    cells = pl.all().str.strip_chars()
    return pl.when(~cells.is_in(["", *missing]) if missing else cells != "").then(cells)


def _surveyed(texts: Mapping[str, pl.Series]) -> dict[str, Survey]:
    digits = {
        name: text for name, text in texts.items() if (text[0] or "0" if len(text) else "").lstrip("-").isdecimal()
    }
    wholes = _each(digits, pl.all().cast(pl.Int64, strict=False))
    digits = {name: text for name, text in digits.items() if wholes[name].null_count() == text.null_count() < len(text)}
    padded = _each(digits, (pl.all().str.starts_with("0") & (pl.all() != "0")).any())
    plains = {name: wholes[name] for name in digits if not padded[name][0]}
    rest = {name: text for name, text in texts.items() if name not in plains}
    # The different cells of a column of words show quickly that it has no number.
    distinct = _distinct({name: text for name, text in rest.items() if len(text) and (text[0] or "0")[0].isalpha()})
    for name, cells in distinct.items():
        if len(cells) < FEW_LEVELS and not any(
            cell[:1] in "+-.0123456789" or cell.lower() in _FLOAT_WORDS for cell in cells
        ):
            plains[name] = pl.Series(dtype=pl.Float64).clear(len(rest.pop(name)))
    plains |= _each(rest, pl.all().cast(pl.Float64, strict=False))
    wordy = {name for name, text in texts.items() if plains[name].null_count() > text.null_count()}
    distinct |= _distinct({name: rest[name] for name in wordy - distinct.keys()})
    return {name: Survey(text, plains[name], distinct[name] if name in wordy else []) for name, text in texts.items()}


def _distinct(texts: Mapping[str, pl.Series]) -> dict[str, list[str]]:
    found = _each(texts, pl.all().drop_nulls().unique(maintain_order=True).head(FEW_LEVELS).implode())
    return {name: cells.to_list()[0] for name, cells in found.items()}


def _each(columns: Mapping[str, pl.Series], expression: pl.Expr) -> dict[str, pl.Series]:
    if not columns:
        return {}
    # Names such as * and ^a$ mean something to polars.
    table = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns.values())])
    return dict(zip(columns, table.select(expression).get_columns(), strict=True))
