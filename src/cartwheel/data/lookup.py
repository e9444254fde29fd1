"""How any text is looked up among the levels of a column."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from cartwheel.data.spelling import FORMS, NA_VALUES, Form, Key, ambiguous, keys_of, trimmed

UNSEEN = -1


@dataclass(frozen=True)
class LevelLookup:
    """From text to a column's codes. The tables are tried in order: `written`, `missing`, `respelled`.

    SQL and ONNX are written from the same three.
    """

    levels: Mapping[str, int]  # with their codes
    any_spelling: bool
    verbatim: Sequence[str]
    na_values: Sequence[str]  # those that the user gave

    def codes(self, texts: Iterable[str]) -> list[float]:
        """NaN for a missing value, and UNSEEN for a text that is no level."""
        written = self.written
        return [written[text] if text in written else self._code(text) for text in texts]

    @cached_property
    def written(self) -> Mapping[str, int]:
        """The levels, less those that the user has since called missing."""
        if not (self.na_values and self.any_spelling):
            return self.levels
        return {level: code for level, code in self.levels.items() if keys_of(level)[0] not in self._na_keys}

    @cached_property
    def missing(self) -> dict[Form, dict[str, float]]:
        texts = ({"", *NA_VALUES} - {*self.verbatim}) if self.any_spelling else set()
        keys: list[Key] = [("trimmed", text) for text in texts]
        return _by_form((key, math.nan) for key in sorted({*keys, *self._na_keys}))

    @cached_property
    def respelled(self) -> dict[Form, dict[str, float]]:
        verbatim = set(self.verbatim) if self.any_spelling else ambiguous(self.levels)
        as_written: Form = "trimmed"
        return _by_form(
            (key, code)
            for level, code in self.written.items()
            if level == trimmed(level)
            for key in ([(as_written, level)] if level in verbatim else self._keys(level))
        )

    @cached_property
    def _na_keys(self) -> set[Key]:
        return {self._keys(text)[0] for text in self.na_values}

    def _keys(self, text: str) -> list[Key]:
        keys = keys_of(text)
        is_fixed = not self.any_spelling and keys[0][0] == "word" and keys[0][1] not in ("true", "false")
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
