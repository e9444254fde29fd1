"""The decimal mark and the order of day and month. Each is one choice for the whole file."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.reading.cells import Cells, Origin
from cartwheel.files.reading.names import quoted
from cartwheel.notes import Guess, Note, Remedy

WORDING = {
    ".": "with a decimal point",
    ",": "with a decimal comma",
    "day-first": "day-first",
    "month-first": "month-first",
}
CHOICES = {"decimal": "--decimal point or --decimal comma", "dates": "--dates day-first or --dates month-first"}


class Candidate(NamedTuple):
    """A column of numbers or dates, with its values under each convention that it might follow."""

    name: str
    text: pl.Series
    option: Literal["decimal", "dates"]
    readings: dict[str, pl.Series]

    @property
    def best(self) -> list[str]:
        """The conventions that read most cells."""
        least = min(values.null_count() for values in self.readings.values())
        return [convention for convention, values in self.readings.items() if values.null_count() == least]

    @property
    def values(self) -> pl.Series:
        return self.readings[self.best[0]]


def adopt_conventions(candidates: Sequence[Candidate], origin: Origin) -> None:
    """Adopt the conventions that most columns show, unless the user or earlier rows have settled them."""
    for option in CHOICES:
        shown = Counter(column.best[0] for column in candidates if column.option == option and len(column.best) == 1)
        if chosen := getattr(origin.options, option):
            origin.conventions[option] = chosen
        elif shown and option not in origin.conventions:
            origin.conventions[option] = chosen = shown.most_common(1)[0][0]
            if chosen != ".":
                origin.note(Note(f"{'Numbers' if option == 'decimal' else 'Dates'} are written {WORDING[chosen]}."))


def chosen_reading(column: Candidate, cells: Cells, had_other_decimal: bool) -> pl.Series:
    """The column's values under the file's convention or, where it shows none, under that of the training file."""
    origin, best, readings = cells.origin, column.best, column.readings
    chosen = origin.conventions.get(column.option)
    trained = getattr(origin.training, column.option)
    if had_other_decimal:
        chosen = None if chosen == trained and not origin.options.decimal else chosen
        trained = "," if trained == "." else "."
    if chosen is None and len(best) == 1:
        return column.values
    if chosen in best:
        return readings[chosen]
    # A few values such as "1,2" among decimal points are more likely lists than numbers.
    if (
        chosen
        and column.option == "decimal"
        and not origin.options.decimal
        and (chosen == "," or column.values.n_unique() > 12)
    ):
        origin.note(Guess(f"Unlike other columns, {quoted(column.name)} is written {WORDING[best[0]]}."))
        origin.other_decimal.add(column.name)
        return column.values
    if chosen:
        telling = column.values.is_not_null() & (
            readings[chosen].is_null() if chosen in readings else column.text.str.contains("[.,]")
        )
        raise cell_error(
            cells,
            column,
            telling,
            f"which is written {WORDING[best[0]]}, but the file is read {WORDING[chosen]}. "
            f"Correct it, give {CHOICES[column.option]}, or read the column as text with --text.",
        )
    first, second = readings.values()
    differs = first.ne_missing(second)
    if not differs.any():
        return first
    example = column.text[differs.arg_max() or 0]
    usual = _usual(column, example, origin)
    origin.assumed[column.option] = origin.assumed.get(column.option) or usual
    if trained and trained != usual:
        # A file with another separator is probably from another program, whose conventions may differ too.
        is_alike = origin.separator == origin.training.separator or len(cells.header or cells.table.columns) == 1
        if is_alike:
            origin.assumed[column.option] = trained
            origin.note(
                Note(f"{quoted(column.name)} is read {WORDING[trained]}, as in training.", Remedy(column.option))
            )
            return readings[trained]
    elif usual:
        if "," in example or usual != ".":
            reading = f"{quoted(example)} in {quoted(column.name)} is read {WORDING[usual]}."
            origin.note(Guess(reading, Remedy(column.option), (column.option, column.name)))
        return readings[usual]
    either = " or ".join(WORDING[convention] for convention in readings)
    raise cell_error(
        cells, column, differs, f"which could be written {either}. Say which, with {CHOICES[column.option]}."
    )


def cell_error(cells: Cells, column: Candidate, where: pl.Series, explanation: str) -> CartwheelError:
    """An error about the first cell for which `where` is true."""
    row = where.fill_null(False).arg_max() or 0
    return cells.origin.error(
        cells.lines[row], f"column {quoted(column.name)} has {quoted(column.text[row])}, {explanation}"
    )


def _usual(column: Candidate, example: str, origin: Origin) -> str | None:
    """The convention to assume where the values allow both, if anybody would assume it."""
    if column.option == "dates":
        return "day-first" if "." in example[:3] else None
    if "," in example:
        return "." if origin.separator in (",", None) else None
    # 950 beside 12.500 looks like thousands: whoever writes the zeros of 12.500 would write 950.000.
    grouped = column.text.str.contains(r"^\d{3}$").any() and column.text.str.contains(r"\.\d\d0$").any()
    return None if origin.separator == ";" or grouped else "."
