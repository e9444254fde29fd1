"""From cells of text to typed columns. A type comes from the whole column, or from a model's schema."""

import math
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

import polars as pl

from cartwheel.data.arrow import without_extension
from cartwheel.data.columns import as_level_names, unnamed
from cartwheel.data.schema import Column
from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.formats import parquet
from cartwheel.files.reading.names import quoted
from cartwheel.files.reading.types.column_probe import ColumnProbe, probe_columns
from cartwheel.files.reading.types.conventions import Candidate, adopt_conventions, cell_error, chosen_reading
from cartwheel.files.reading.types.dates import date_if_possible, date_readings
from cartwheel.files.reading.types.na_values import notation_of, nullify_na_text, nullify_na_values
from cartwheel.files.reading.types.numbers import GAPS, number_readings, starts_with_fractions, whole_if_possible
from cartwheel.files.reading.types.words import (
    BOOLEANS,
    FEW_LEVELS,
    LOOSE_BOOLEANS,
    as_known_levels,
    as_levels,
    as_written,
)
from cartwheel.notes import Guess, Note

# Enough to pass over columns that hold no date or number, without the cost of parsing them.
_DATE_HINT = re.compile(
    r"\d[-/.年]\s?\d\d?[-/.月]\s?\d|(?i:(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\W{0,2}\d)"
)
_NUMBER_HINT = re.compile(r"^[-+−–－(]?[$€£¥₹₩￥]? ?-?[.,]?\d")
_HINTING_WORDS = 200
_CODE = r"^0\d+$|^\d{19,}$"
_WITH_UNIT = re.compile(r"^[-+]?\d[\d.,]* ?([^\d\s.,]\S{0,7})$|^([A-Z]{3} |[A-Z]{0,2}[$€£¥] ?)-?\d[\d.,]*$")


class Typed(NamedTuple):
    """Typed columns by name. Errors are kept and not raised, since a column may be dropped, or a row be totals."""

    columns: dict[str, pl.Series]
    faults: dict[str, CartwheelError]
    levels: dict[str, list[str]]  # all the different cells of each column that has few, and words among them


def typed(cells: Cells, known: Mapping[str, Column] | None = None) -> Typed:
    """Each column in the type that its cells show. `known` holds a model's columns, by their names in the file."""
    origin, known, as_text, probes = cells.origin, known or {}, cells.asked_as_text(), probe_columns(cells)
    columns: dict[str, pl.Series] = {}
    candidates = []
    for stored in cells.table.get_columns():
        model = known.get(name := stored.name)
        found: pl.Series | Candidate
        if origin.separator and stored.dtype == pl.Float64:  # parsed as it was split, so it shows a decimal point
            found = Candidate(name, values := unnamed(stored), "decimal", {".": values})
        elif name not in probes:
            found = _stored(stored, name in as_text, origin, model)
        elif model and model.kind == "text":
            found = as_known_levels(probes[name].text, name, model, origin)
        elif model:
            found = _as_kind(name, probes[name], model)
        else:
            found = as_written(probes[name].text) if name in as_text else _inferred(name, probes[name], cells)
        if isinstance(found, Candidate):
            candidates.append(found)
        columns[name] = found.values if isinstance(found, Candidate) else found

    exceptions = {name for name, model in known.items() if model.name in origin.training.other_decimal}
    adopt_conventions([column for column in candidates if column.name not in exceptions], origin)
    faults = {}
    for column in candidates:
        try:
            _refuse_strays(column, column.values, cells, known.get(column.name))
            values = chosen_reading(column, cells, column.name in exceptions)
            _refuse_strays(column, values, cells, known.get(column.name))
            columns[column.name] = _narrowed(values, column.text)
        except CartwheelError as error:
            faults[column.name] = error
    if origin.options.missing:
        notation = notation_of(origin)
        for name, values in columns.items():
            columns[name] = _narrowed(nullify_na_values(unnamed(values), notation))
    levels = {name: found.distinct for name, found in probes.items() if 0 < len(found.distinct) < FEW_LEVELS}
    return Typed({name: column.alias(name) for name, column in columns.items()}, faults, levels)


def _stored(column: pl.Series, as_text: bool, origin: Origin, model: Column | None) -> pl.Series:
    """A column that came with a type, in the type that text would have given it."""
    is_categorical = column.name in origin.pandas.categorical and (model is None or model.any_spelling)
    column = unnamed(column if model and model.kind == "number" else without_extension(column))
    dtype = column.dtype
    if dtype in (pl.Categorical, pl.Enum) or (as_text and not dtype.is_nested()):
        text = nullify_na_text(column.cast(pl.String).replace("", None), origin)
        return text if dtype == pl.Categorical and not as_text else as_written(text)
    if is_categorical or (dtype == pl.Float32 and model and model.kind == "text"):
        return nullify_na_text(as_level_names(column), origin)
    if dtype.is_float() or dtype in (pl.Decimal, pl.Null):
        return _narrowed(column.cast(pl.Float64))
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128):
        return column.cast(pl.Int64)
    if isinstance(dtype, pl.Datetime):
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else column
        return _narrowed(utc.dt.cast_time_unit("us"))
    return column


def _narrowed(values: pl.Series, text: pl.Series | None = None) -> pl.Series:
    """Integers for whole floats, dates for midnights, and null for NaN."""
    if values.dtype == pl.Datetime:
        return date_if_possible(values)
    if values.dtype != pl.Float64:
        return values
    values = whole_if_possible(values.fill_nan(None) if math.isnan(values.sum()) else values)
    if text is not None and (text.dtype, values.dtype) == (pl.String, pl.Float64) and not starts_with_fractions(values):
        exact = text.cast(pl.Int64, strict=False)  # whole numbers past 2**53
        return exact if exact.null_count() == values.null_count() < len(values) else values
    return values


def _without_gaps(text: pl.Series, distinct: list[str]) -> pl.Series:
    if not distinct or len(distinct) >= FEW_LEVELS:
        distinct = text.filter((text < "0") | (text >= ":")).unique().to_list()  # no gap starts with a digit
    gaps = [cell for cell in distinct if cell.lower() in GAPS]
    return text.set(text.is_in(gaps), None) if gaps else text


def _numbers(name: str, column: ColumnProbe) -> Candidate:
    text, plain = column.text, column.floats
    if not column.is_floats:
        text = _without_gaps(text, column.distinct)
    return Candidate(name, text, "decimal", number_readings(text, plain))


def _dates(name: str, column: ColumnProbe) -> Candidate:
    text = _without_gaps(column.text, column.distinct)
    return Candidate(name, text, "dates", date_readings(text))


def _booleans(name: str, column: ColumnProbe, words: Mapping[str, bool]) -> Candidate:
    spellings = column.distinct or column.text.drop_nulls().unique().to_list()
    text = _without_gaps(column.text, spellings)
    true, false = (
        text.is_in(
            pl.Series([cell for cell in spellings if words.get(cell.lower()) is truth], dtype=pl.String).implode()
        )
        for truth in (True, False)
    )
    values = true.set(~(true | false), None)
    return Candidate(name, text, "decimal", {".": values, ",": values})


def _as_kind(name: str, column: ColumnProbe, model: Column) -> pl.Series | Candidate:
    if model.kind == "number" and column.integers is not None:
        return column.integers
    if model.subtype and column.text.str.contains(":|day").any():
        return column.text  # times or durations, which the model reads
    if model.kind == "boolean" or (
        model.kind == "number" and any(cell.lower() in BOOLEANS for cell in column.distinct[:1])
    ):
        return _booleans(name, column, LOOSE_BOOLEANS)
    return _numbers(name, column) if model.kind == "number" else _dates(name, column)


def _inferred(name: str, column: ColumnProbe, cells: Cells) -> pl.Series | Candidate:
    origin, text, distinct = cells.origin, column.text, column.distinct
    if column.integers is not None:
        return text if origin.form == parquet.FORM else column.integers
    if column.is_floats:
        return text if _are_codes(text, column.floats, cells) else _numbers(name, column)
    words = list(islice((cell for cell in distinct if cell.lower() not in GAPS), _HINTING_WORDS))
    if words and all(word.lower() in BOOLEANS for word in words):
        return _booleans(name, column, BOOLEANS)
    if not words and {cell.lower() for cell in distinct} <= {"na", "n/a", "nan", "null", "#n/a"}:
        return column.floats.clear(len(text))

    candidate = None
    if _many_look_like(_DATE_HINT, words):
        candidate = _dates(name, column)
    if not (candidate and _mostly_read(candidate)) and _many_look_like(_NUMBER_HINT, words):
        candidate = _numbers(name, column)
        if _are_codes(candidate.text, column.floats, cells):
            return as_levels(text, name, distinct, origin)
    if candidate and _mostly_read(candidate):
        if candidate.option == "decimal" and (share := next((word for word in words[:40] if "%" in word), None)):
            fact = f"Percentages are read as shares, so {quoted(share)} in {quoted(name)} is divided by 100."
            origin.note(Note(fact, topic=("percentages",)))
        return candidate
    if _have_units(text, words):
        nothing = column.floats.clear(len(text))
        return Candidate(name, _without_gaps(text, distinct), "decimal", {".": nothing, ",": nothing})
    if candidate and 2 * (len(text) - candidate.values.null_count()) > len(text):
        example = candidate.text.filter(candidate.values.is_null()).drop_nulls()[0]
        fact = f"{quoted(name)} is read as text, since it has many values like {quoted(example)}."
        origin.note(Guess(fact, topic=("read as text", name)))
    return as_levels(text, name, distinct, origin)


def _many_look_like(hint: re.Pattern[str], words: list[str]) -> bool:
    return 4 * sum(hint.search(word) is not None for word in words[:40]) > len(words[:40])


def _are_codes(text: pl.Series, plain: pl.Series, cells: Cells) -> bool:
    """Whole numbers with leading zeros, or too long to count anything, or that a Parquet file holds as text."""
    if starts_with_fractions(plain):
        return False
    if cells.origin.form == parquet.FORM:
        return plain.null_count() == text.null_count() < len(text) and not text.str.contains(".", literal=True).any()
    return bool(text.str.contains(_CODE).any()) and not text.str.contains(r"^-?\d*[.,]\d+$").any()


def _mostly_read(column: Candidate) -> bool:
    """Whether the cells that cannot be read are slips in a column of values, and not levels in their own right."""
    values = column.values
    stray_count = values.null_count() - column.text.null_count()
    read_count = len(values) - values.null_count()
    if not stray_count or not read_count:
        return read_count > 0
    kinds_of_stray = column.text.filter(values.is_null()).drop_nulls().n_unique()
    kinds_of_value = values.drop_nulls().n_unique()
    if kinds_of_value > 20:
        return read_count >= 9 * stray_count or kinds_of_value >= 5 * kinds_of_stray
    # Few values, as in 1, 2, 3 and "4+": only a rare word is a slip.
    return read_count >= 50 * stray_count or (stray_count <= 2 and read_count > stray_count == kinds_of_stray)


def _have_units(text: pl.Series, words: list[str]) -> bool:
    """Whether the cells are quantities such as 12 kg, too various to be levels."""
    if len(words) < 5 or (len(words) <= 20 and 2 * len(words) < len(text)):
        return False
    found = [match[1] or match[2] for word in words if (match := _WITH_UNIT.match(word))]
    return 2 * len(found) > len(words) and len(set(found)) <= 3 and not {"st", "th"} & set(found)


def _refuse_strays(column: Candidate, values: pl.Series, cells: Cells, model: Column | None) -> None:
    stray_count = values.null_count() - column.text.null_count()
    if stray_count <= 0:
        return
    strays = values.is_null() & column.text.is_not_null()
    row = strays.arg_max() or 0
    line, cell = cells.lines[row], column.text[row]
    wanted = "a date" if column.option == "dates" else "true or false" if values.dtype == pl.Boolean else "a number"
    if row == 0 and stray_count == 1 and len(values) > 1 and not any(map(str.isdigit, cell[:1])):
        advice = f"If this is a row of units or a second header, leave it out with --skip-line {line}"
        advice += f"; if it is the header, give --skip-rows {line - 1}"
    elif stray_count > 1 and _WITH_UNIT.match(cell):
        advice = "Take the unit out of the cells"
    else:
        advice = f"Correct it, or give --missing {quoted(cell)} or --skip-line {line}"
    others = f" (nor {'is 1 more cell' if stray_count == 2 else f'are {stray_count - 1:,} more cells'})" * (
        stray_count > 1
    )
    advice += "." if model else f"; --text {quoted(column.name)} reads the column as text."
    raise cell_error(cells, column, strays, f"which is not {wanted}{others}. {advice}")
