"""A first look at every column of text, in a few calls for the whole table: each call to polars has its cost."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.types.words import FEW_LEVELS

_FLOAT_WORDS = ("nan", "inf", "infinity")
_SHORT_ROWS = 10_000

Columns = Mapping[str, pl.Series]


class Survey(NamedTuple):
    text: pl.Series  # without spaces around its cells, and with null for an empty one
    plain: pl.Series  # its cells that are bare numbers: Int64 if that takes them all as written, or else Float64
    distinct: list[str]  # up to FEW_LEVELS of its different cells, from the top, unless all are bare numbers

    @property
    def is_plain(self) -> bool:
        return self.plain.null_count() == self.text.null_count()


def survey(cells: Cells) -> dict[str, Survey]:
    table = cells.table.rechunk() if cells.table.height < _SHORT_ROWS else cells.table
    texts = {column.name: unnamed(column) for column in table if column.dtype == pl.String}
    variety = cells.variety
    if missing := cells.origin.options.missing:
        texts, variety = _each(texts, _trimmed(missing)), _each(variety, _trimmed(missing))
    found = _surveyed(texts, variety)
    untidy = {
        name: text
        for name, (text, _, distinct) in found.items()
        if len(distinct) == FEW_LEVELS or any(not cell or cell != cell.strip() for cell in distinct)
    }
    trimmed = _each(untidy, _trimmed(()))
    return found | _surveyed({name: text for name, text in trimmed.items() if not text.equals(untidy[name])}, {})


def _trimmed(missing: Sequence[str]) -> pl.Expr:
    cells = pl.all().str.strip_chars()
    return pl.when(~cells.is_in(["", *missing]) if missing else cells != "").then(cells)


def _surveyed(texts: Columns, variety: Columns) -> dict[str, Survey]:
    if not texts:
        return {}
    height = len(next(iter(texts.values())))
    firsts = {name: (text[0] if height else None) or "0" for name, text in texts.items()}
    plains = _wholes({name: text for name, text in texts.items() if firsts[name].lstrip("-").isdecimal()})
    # The different cells of a column of words show quickly that it has no number.
    distinct = _distinct({name: variety.get(name, text) for name, text in texts.items() if firsts[name][0].isalpha()})
    nothing = pl.Series(dtype=pl.Float64).clear(height if distinct else 0)
    for name, cells in distinct.items():
        if len(cells) < FEW_LEVELS and not any(
            cell[:1] in "+-.0123456789" or cell.lower() in _FLOAT_WORDS for cell in cells
        ):
            plains[name] = nothing
    rest = {name: text for name, text in texts.items() if name not in plains}
    plains |= _each(rest, pl.all().cast(pl.Float64, strict=False))
    wordy = {name for name, text in texts.items() if plains[name].null_count() > text.null_count()}
    distinct |= _distinct({name: variety.get(name, rest[name]) for name in wordy - distinct.keys()})
    return {name: Survey(text, plains[name], distinct[name] if name in wordy else []) for name, text in texts.items()}


def _wholes(texts: Columns) -> dict[str, pl.Series]:
    """Those that are whole numbers throughout, with no leading zeros."""
    wholes = _each(texts, pl.all().cast(pl.Int64, strict=False))
    texts = {name: text for name, text in texts.items() if wholes[name].null_count() == text.null_count() < len(text)}
    if texts and _is_padded(pl.concat(texts.values(), rechunk=False)):
        return {name: wholes[name] for name, text in texts.items() if not _is_padded(text)}
    return {name: wholes[name] for name in texts}


def _is_padded(digits: pl.Series) -> bool:
    return bool(digits.to_frame().select((pl.all().str.starts_with("0") & (pl.all() != "0")).any()).item())


def _distinct(texts: Columns) -> dict[str, list[str]]:
    """Names and codes show enough different cells in their first rows."""
    found: dict[str, list[str]] = {}
    for rows in (slice(_SHORT_ROWS), slice(None)):
        firsts = pl.all().unique(maintain_order=True).head(FEW_LEVELS + 1).implode()
        for name, cells in _each({name: text[rows] for name, text in texts.items()}, firsts).items():
            found[name] = [cell for cell in cells.to_list()[0] if cell is not None][:FEW_LEVELS]
        texts = {
            name: text for name, text in texts.items() if len(found[name]) < FEW_LEVELS and len(text) > _SHORT_ROWS
        }
    return found


def _each(columns: Columns, expression: pl.Expr) -> dict[str, pl.Series]:
    """An expression on each column. Columns of one length share a call."""
    found: dict[str, pl.Series] = {}
    for length in {len(column) for column in columns.values()}:
        names = [name for name, column in columns.items() if len(column) == length]
        table = pl.DataFrame([columns[name].alias(str(place)) for place, name in enumerate(names)])
        found |= zip(names, map(unnamed, table.select(expression)), strict=True)
    return found
