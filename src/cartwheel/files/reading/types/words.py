"""Columns of words: booleans, and levels that are spelled in more than one way."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from cartwheel.data.columns import Values
from cartwheel.data.recoding import encode_values
from cartwheel.data.schema import UNSEEN, Column
from cartwheel.errors import counted
from cartwheel.files.reading.cells import Origin
from cartwheel.files.reading.names import quoted, quoted_list
from cartwheel.files.reading.types.numbers import GAPS, SPREADSHEET_ERRORS

BOOLEANS = {"true": True, "false": False}
# In training these stay the user's own words, which read better in a rule.
LOOSE_BOOLEANS = BOOLEANS | {
    word: truth
    for pair in ("yes no", "y n", "t f", "1 0", "1.0 0.0")
    for word, truth in zip(pair.split(), (True, False), strict=True)
}
FEW_LEVELS = 2_000  # past this, a column is names or codes, and its spelling is left alone


def distinct_cells(columns: Sequence[pl.Series]) -> list[list[str]]:
    """Up to FEW_LEVELS of each, from the top. The columns have one length, and share a call to polars."""
    found: dict[str, list[str]] = {}
    table = pl.DataFrame([column.alias(str(place)) for place, column in enumerate(columns)])
    firsts = pl.all().gather(pl.all().hash().arg_unique().head(FEW_LEVELS + 1)).drop_nulls().head(FEW_LEVELS)
    # Names and codes show enough different cells in their first rows.
    for rows in [table.head(2 * FEW_LEVELS)] * (table.height > 20 * FEW_LEVELS) + [table]:
        if names := [name for name in table.columns if len(found.get(name, ())) < FEW_LEVELS]:
            found |= zip(names, rows[names].select(firsts.implode()).row(0), strict=True)
    return list(found.values())


def as_levels(column: pl.Series, name: str, distinct: list[str], origin: Origin) -> pl.Series:
    """Text, with the spellings of one word merged into the commonest. `distinct` may be only some of many."""
    changes: dict[str, str | None] = dict.fromkeys(SPREADSHEET_ERRORS.intersection(distinct))
    if len(distinct) >= FEW_LEVELS:
        return _changed(column, dict.fromkeys(SPREADSHEET_ERRORS) if ((column > "#") & (column < "$")).any() else {})
    spellings = defaultdict(list)
    for level in distinct if _may_share_words(distinct) else ():
        spellings[word_of(level)].append(level)
    if groups := sorted(sorted(group) for group in spellings.values() if len(group) > 1):
        counts = dict(column.alias("level").value_counts().rows())
        for group in groups:
            changes |= dict.fromkeys(group, max(group, key=counts.__getitem__))
        origin.note(f"In {quoted(name)}, {quoted_list(groups[0])} are one level (--text keeps them apart).")
    for gap in sorted({"NA", "N/A", "NULL", "NaN", "nan", "?"}.intersection(distinct)):
        if not any(note.startswith(repr(gap)) for note in origin.notes):
            origin.note(
                f"{gap!r} is a level in columns of text, such as {quoted(name)} (--missing {gap!r} changes that)."
            )
    return _changed(column, changes)


def as_known_levels(column: pl.Series, name: str, known: Column, origin: Origin) -> pl.Series:
    """Text, spelled as a model knows it."""
    new = sorted(level for level in column.unique().drop_nulls().to_list() if level not in known.codes)
    if not new:
        return column
    by_word: dict[str, str | None] = {}
    for level in known.levels:
        by_word[word_of(level)] = None if word_of(level) in by_word else level
    changes: dict[str, str | None] = {level: found for level in new if (found := by_word.get(word_of(level)))}
    changes |= {level: None for level in new if level not in changes and level.lower() in GAPS}
    codes = encode_values(Values("text", np.arange(len(new)), new), known)
    unseen = [level for level, code in zip(new, codes, strict=True) if code == UNSEEN and level not in changes]
    if unseen and not any(note.startswith(f"{quoted(name)} has ") for note in origin.notes):
        origin.note(
            f"{quoted(name)} has {counted(len(unseen), 'level')} that the model has not seen: {quoted_list(unseen, 3)}."
        )
    return _changed(column, changes)


def _may_share_words(levels: list[str]) -> bool:
    """A coarser likeness than `word_of`, which can be had for all levels at once."""
    bare = "".join(unicodedata.normalize("NFKC", "\0".join(levels)).casefold().replace(".", "").split())
    return len(set(bare.split("\0"))) != len(levels)


def _changed(column: pl.Series, changes: Mapping[str, str | None]) -> pl.Series:
    return column.replace(changes) if changes else column


def word_of(level: str) -> str:
    """Letter case means something in short codes (Aa, aA) and nothing in words."""
    level = unicodedata.normalize("NFC", level.strip())
    word = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).removesuffix(".")
    is_word = word in ("yes", "no", "n/a") or (sum(map(str.isalpha, word)) > 3 and len(set(word)) > 2)
    return word if is_word else level
