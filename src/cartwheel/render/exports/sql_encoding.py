"""A column's encoding as a SQL expression: the twin of `cartwheel.data.recoding`."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping

from cartwheel.data.lookup import LevelLookup
from cartwheel.data.parsing import truth_words
from cartwheel.data.schema import DAY, Column, Notation
from cartwheel.data.spelling import GAPS, Form, is_word, word_of
from cartwheel.render.exports.sql_cells import Cases, CellReader


def number_sql(reader: CellReader, cell: str, column: Column, notation: Notation) -> str:
    """For a column that is not text: a double, NULL if it is missing, or infinity where `predict` would refuse it."""
    dialect, is_moment = reader.dialect, column.kind in ("date", "datetime")
    na_numbers = [
        dialect.threshold(number) if math.isfinite(number) else "-" * (number < 0) + reader.infinity
        for number in notation.missing_values(column.kind)
    ]

    def in_units(value: str) -> str:
        return reader.floor(f"({value}) / {DAY}") if column.kind == "date" else value

    def is_na(value: str) -> list[str]:
        return [f"{value} = {number}" for number in na_numbers]

    def from_text(text: str) -> str:
        values = [in_units(reader.moment(text)) if is_moment else reader.number(text)]
        values += [reader.span(text)] if column.subtype else []
        gaps = [reader.is_among(reader.lower(text), sorted(GAPS)), *(test for it in values for test in is_na(it))]
        na_words: dict[Form, list[str]] = defaultdict(list)
        for word in sorted(set(map(word_of, notation.missing))):
            na_words["word" if is_word(word) else "trimmed"].append(word)
        gaps += [reader.is_among(_key(reader, form, text, words), words) for form, words in na_words.items()]
        if truths := truth_words(column):
            whens = " ".join(f"WHEN '{word}' THEN {truth:d}" for word, truth in truths.items())
            values.append(f"CASE {reader.lower(text)} {whens} END")
        return _case([(" OR ".join(gaps), "NULL")], f"COALESCE({', '.join(values)}, {reader.infinity})")

    cases: Cases = [(f"{cell} IS NULL", "NULL")]
    if is_moment or dialect.casts_any_type or (column.kind == "number" and not column.subtype):
        for is_typed, value in reader.typed_moment(cell) if is_moment else reader.typed_number(cell):
            tests = is_na(value := in_units(value))
            cases.append((is_typed, _case([(" OR ".join(tests), "NULL")], value) if tests else value))
    return _case(cases, reader.applied(reader.stripped(reader.as_text(cell)), from_text), "\n    ")


def text_sql(reader: CellReader, cell: str, column: Column, notation: Notation) -> str:
    """For a column of text: one of the `level_texts` of its level, NULL if it is missing, or '' if it is unseen."""
    lookup = column.lookup(notation.missing)
    written = reader.as_text(cell, lookup.written)
    if column.subtype == "duration":  # its levels are numbers of seconds
        written = f"COALESCE({reader.as_text(reader.span(written))}, {written})"

    def respelled(text: str) -> str:
        cases: Cases = []
        for form, keys in lookup.missing.items():
            cases.append((reader.is_among(_key(reader, form, text, keys), keys), "NULL"))
        for form, keys in lookup.respelled.items():
            key = _key(reader, form, text, keys)
            cases.append((reader.is_among(key, keys), key))
        return _case(cases, "''", "\n      ")

    cases = [(f"{cell} IS NULL OR {written} = ''", "NULL")]
    if lookup.written:
        cases.append((f"{written} IN ({', '.join(map(reader.dialect.text, lookup.written))})", written))
    return _case(cases, reader.applied(reader.stripped(written), respelled), "\n    ")


def level_texts(lookup: LevelLookup) -> list[list[str]]:
    """For each code, what `text_sql` may give for it: the level and its keys."""
    texts: list[list[str]] = [[] for _ in lookup.levels]
    tables: list[Mapping[str, float]] = [lookup.written, *lookup.respelled.values()]
    for table in tables:
        for text, code in table.items():
            texts[int(code)].append(text)
    return [list(dict.fromkeys(found)) for found in texts]


def _key(reader: CellReader, form: Form, text: str, keys: Collection[str]) -> str:
    """A form of stripped text. It need be right only where it is one of `keys`."""
    letters = "".join(sorted(set("".join(keys))))
    match form:
        case "trimmed":
            return reader.composed(text, letters)
        case "decimal":
            return reader.decimal_key(text)
        case "moment":
            return f"('@' || CAST(round({reader.moment(text)} * 1e6) AS BIGINT))"
        case "word":
            return reader.word_key(text, letters)


def _case(cases: Cases, otherwise: str, gap: str = " ") -> str:
    whens = "".join(f"{gap}WHEN {condition} THEN {result}" for condition, result in cases)
    return f"CASE{whens}{gap}ELSE {otherwise} END" if cases else otherwise
