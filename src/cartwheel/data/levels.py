"""The levels of a column of text, as training finds them."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from cartwheel.data.limits import refuse_many_levels
from cartwheel.data.schema import Column
from cartwheel.data.spelling import NA_VALUES, ambiguous, merged_spellings, trimmed


def learn_levels(column: Column, counts: Mapping[str, int], as_written: bool) -> tuple[Column, dict[str, float]]:
    """The column with the levels of texts that have these numbers of rows, and each text's code (NaN if missing).

    With `as_written`, no two spellings are merged and no word is missing.
    """
    cells = {text: trimmed(text) for text in counts}
    totals: Counter[str] = Counter()
    for text, cell in cells.items():
        totals[cell] += counts[text]
    changes = {} if as_written else merged_spellings(totals)
    levels = tuple(sorted(totals.keys() - changes.keys() - {""}))
    refuse_many_levels(column.name, len(levels))
    verbatim = tuple(sorted(ambiguous(levels) | NA_VALUES.intersection(levels)))
    has_missing = column.has_missing or "" in totals or "" in changes.values()
    column = replace(column, levels=levels, has_missing=has_missing, any_spelling=True, verbatim=verbatim)
    return column, {text: column.codes.get(changes.get(cell, cell), math.nan) for text, cell in cells.items()}
