"""The levels of a column of text: how training finds them, and how any text is looked up among them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cartwheel.data.limits import refuse_many_levels
from cartwheel.data.schema import UNSEEN, Column
from cartwheel.data.spelling import FORMS, NA_VALUES, Form, Key, ambiguous, keys_of, merged_spellings, trimmed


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


@dataclass(frozen=True)
class LevelLookup:
    """From text to a column's codes. The tables are tried in order: `written`, `missing`, `respelled`.

    SQL and ONNX are written from the same three.
    """

    column: Column
    na_values: Sequence[str] = ()  # those that the user gave

    def codes(self, texts: Iterable[str]) -> list[float]:
        """NaN for a missing value, and UNSEEN for a text that is no level."""
        written = self.written
        return [written[text] if text in written else self._code(text) for text in texts]

    @cached_property
    def written(self) -> dict[str, int]:
        """The levels, less those that the user has since called missing."""
        if not (self.na_values and self.column.any_spelling):
            return self.column.codes
        return {level: code for level, code in self.column.codes.items() if keys_of(level)[0] not in self._na_keys}

    @cached_property
    def missing(self) -> dict[Form, dict[str, float]]:
        texts = ({"", *NA_VALUES} - {*self.column.verbatim}) if self.column.any_spelling else set()
        keys: list[Key] = [("trimmed", text) for text in texts]
        return _by_form((key, math.nan) for key in sorted({*keys, *self._na_keys}))

    @cached_property
    def respelled(self) -> dict[Form, dict[str, float]]:
        column = self.column
        verbatim = set(column.verbatim) if column.any_spelling else ambiguous(column.levels)
        return _by_form(
            (key, code)
            for level, code in self.written.items()
            if level == trimmed(level)
            for key in ([("trimmed", level)] if level in verbatim else self._keys(level))
        )

    @cached_property
    def _na_keys(self) -> set[Key]:
        return {self._keys(text)[0] for text in self.na_values}

    def _keys(self, text: str) -> list[Key]:
        keys = keys_of(text)
        is_fixed = not self.column.any_spelling and keys[0][0] == "word" and keys[0][1] not in ("true", "false")
        return [("trimmed", text)] if is_fixed else keys

    def _code(self, text: str) -> float:
        for tables in (self.missing, self.respelled) if text else ():
            for form, table in tables.items():
                if (key := FORMS[form](text)) in table:
                    return table[key]
        return UNSEEN if text else math.nan


def _by_form(entries: Iterable[tuple[Key, float]]) -> dict[Form, dict[str, float]]:
    tables: dict[Form, dict[str, float]] = {}
    for (form, key), code in entries:
        tables.setdefault(form, {})[key] = code
    return tables
