"""Columns of words: booleans, and levels that are spelled in more than one way."""

import math
from collections.abc import Mapping, Sequence

import polars as pl

from cartwheel.data import version_1
from cartwheel.data.parsing import BOOLEANS as BOOLEANS
from cartwheel.data.parsing import LOOSE_BOOLEANS as LOOSE_BOOLEANS
from cartwheel.data.schema import UNSEEN, Column
from cartwheel.data.spelling import FEW_LEVELS as FEW_LEVELS
from cartwheel.data.spelling import NA_VALUES, SPREADSHEET_ERRORS, lookalikes, merged_spellings, trimmed
from cartwheel.errors import counted
from cartwheel.files.reading.cells import Origin
from cartwheel.files.reading.names import quoted, quoted_list
from cartwheel.notes import Guess, Note, Remedy


def distinct_cells(columns: Sequence[pl.Series]) -> list[list[str]]:
    """The first FEW_LEVELS distinct cells of each column. The columns have one length, and share a call to polars."""
    found: dict[str, list[str]] = {}
    table = pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
    firsts = pl.all().gather(pl.all().hash().arg_unique().head(FEW_LEVELS + 1)).drop_nulls().head(FEW_LEVELS)
    # Names and codes show enough different cells in their first rows.
    for rows in [table.head(2 * FEW_LEVELS)] * (table.height > 20 * FEW_LEVELS) + [table]:
        if names := [name for name in table.columns if len(found.get(name, ())) < FEW_LEVELS]:
            found |= zip(names, rows[names].select(firsts.implode()).row(0), strict=True)
    return list(found.values())


def as_levels(column: pl.Series, name: str, distinct: list[str], origin: Origin) -> pl.Series:
    """The text with null for NA, and the commonest spelling of each word. `distinct` is from `distinct_cells`."""
    if len(distinct) >= FEW_LEVELS:
        distinct = [*distinct, *column.filter(column.is_in(list(NA_VALUES))).unique()]
    elif composed := {cell: trimmed(cell) for cell in distinct if cell != trimmed(cell)}:
        column, distinct = column.replace(composed), list({*map(trimmed, distinct)})
    counts = dict.fromkeys(distinct, 1)
    if len(counts) < FEW_LEVELS and lookalikes(counts):
        counts = dict(column.drop_nulls().alias("level").value_counts().rows())
    changes = merged_spellings(counts)
    if level := min(filter(None, changes.values()), default=None):
        group = sorted([level, *(cell for cell in changes if changes[cell] == level)])
        fact = f"In {quoted(name)}, {quoted_list(group)} are one level."
        origin.note(Guess(fact, Remedy("text", "keeps them apart"), ("merged levels", name)))
    for gap in sorted(NA_VALUES.intersection(counts) - SPREADSHEET_ERRORS):
        if gap not in changes:
            fact = f"{gap!r} is a code in {quoted(name)}, as its other values are."
            origin.note(Note(fact, Remedy("missing", "changes that", repr(gap)), ("code", gap)))
        else:
            fact = f"{gap!r} is missing in columns of text, such as {quoted(name)}."
            origin.note_once(Note(fact, Remedy("text", "keeps it as a level"), ("missing", gap)))
    return _changed(column, {cell: level or None for cell, level in changes.items()})


def as_written(column: pl.Series) -> pl.Series:
    """Text that a fit will take as it is written: an Enum, if it would otherwise merge or drop any of it."""
    cells = column.drop_nulls().unique().sort()
    return column.cast(pl.Enum(cells)) if merged_spellings(dict.fromkeys(cells.to_list(), 1)) else column


def as_known_levels(column: pl.Series, name: str, known: Column, origin: Origin) -> pl.Series:
    """The text as a model spells it, with a note of the levels that the model has never seen."""
    if not known.used:
        return column
    new = sorted(cell for cell in column.unique().drop_nulls().to_list() if cell not in known.codes)
    if known.any_spelling:
        codes = known.lookup().codes(new)
        found = ((cell, code) for cell, code in zip(new, codes, strict=True) if code != UNSEEN)
        changes = {cell: None if math.isnan(code) else known.levels[int(code)] for cell, code in found}
    else:
        codes = version_1.level_codes(new, known, (), came_as_text=True)
        changes = version_1.respelled_cells(new, known) if new else {}
    unseen = [cell for cell, code in zip(new, codes, strict=True) if code == UNSEEN and cell not in changes]
    if unseen and not known.omitted_levels:
        fact = f"{quoted(name)} has {counted(len(unseen), 'level')} that the model has not seen"
        origin.note_once(Note(f"{fact}: {quoted_list(unseen, 3)}.", topic=("unseen levels", name)))
    return _changed(column, changes)


def _changed(column: pl.Series, changes: Mapping[str, str | None]) -> pl.Series:
    return column.replace(changes) if changes else column
