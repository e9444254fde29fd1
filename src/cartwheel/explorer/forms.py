"""The values of a page's controls, parsed and checked. An error names the field to show it beside."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from cartwheel.errors import CartwheelError
from cartwheel.notes import Note

# Each option of the command line is a field here, with a label.
_LABELS = {
    "encoding": "Encoding",
    "sheet": "Sheet",
    "separator": "Separator",
    "header": "First row",
    "no-header": "First row",
    "skip-rows": "Lines above the table",
    "skip-line": "Lines to leave out",
    "decimal": "Decimal mark",
    "dates": "Dates",
    "missing": "Also missing",
    "keep-totals": "Keep totals rows",
    "text": "Read as text",
    "drop": "Use",
    "keep": "Use",
    "target": "Predict",
    "label": "Compare with",
    "k-max": "Clusters, k",
}
_COLUMN_OPTIONS = {"text", "drop", "keep", "target", "label"}  # which have no one field
_OPTION = re.compile(rf"(?<![\w'-])--({'|'.join(sorted(_LABELS, key=len, reverse=True))})(?![\w-])")


class FieldError(CartwheelError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Turn a `CartwheelError` raised inside into a `FieldError` of `field`."""
    try:
        yield
    except FieldError:
        raise
    except CartwheelError as error:
        raise FieldError(field, str(error)) from error


def note_texts(notes: Iterable[Note]) -> list[str]:
    """The notes as the page words them, with its labels for options."""
    return [note.with_labels(_LABELS) for note in notes]


def mistake(error: CartwheelError) -> dict[str, Any]:
    """An error as JSON: its message, and the field that it concerns, if any."""
    field = error.field if isinstance(error, FieldError) else None
    if field in (None, "table") and (option := _OPTION.search(str(error))) and option[1] not in _COLUMN_OPTIONS:
        field = option[1].removeprefix("no-").replace("-", "_")
    return {"field": field, "message": _OPTION.sub(lambda option: f"“{_LABELS[option[1]]}”", str(error))}


class Form:
    """A request's fields. A blank one reads as None, which leaves the choice to Cartwheel."""

    def __init__(self, values: Any) -> None:
        self._values: dict[str, Any] = values if isinstance(values, dict) else {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def part(self, field: str) -> "Form":
        return Form(self._values.get(field))

    def text(self, field: str) -> str | None:
        value = self._values.get(field)
        return None if value is None or value == "" else str(value)

    def flag(self, field: str) -> bool:
        return self._values.get(field) is True

    def choice(self, field: str, choices: Collection[str]) -> str | None:
        if (text := self.text(field)) is not None and text not in choices:
            raise FieldError(field, f"{text!r} is not one of the choices.")
        return text

    def number(self, field: str, least: float) -> float | None:
        if not (text := (self.text(field) or "").strip()):
            return None
        if not least <= (number := _as_number(text)) < math.inf:
            raise FieldError(field, f"Give a number of at least {least:g}, such as 0.5.")
        return number

    def integer(self, field: str, least: int, most: int | None = None) -> int | None:
        if not (text := (self.text(field) or "").strip()):
            return None
        if not least <= (number := _as_number(text)) <= (2**31 if most is None else most) or number % 1:
            span = f"of at least {least}" if most is None else f"from {least} to {most:,}"
            raise FieldError(field, f"Give a whole number {span}.")
        return int(number)

    def texts(self, field: str) -> tuple[str, ...]:
        """A list, or text with commas between its items."""
        value = self._values.get(field)
        items = value if isinstance(value, list) else [item.strip() for item in (self.text(field) or "").split(",")]
        return tuple(str(item) for item in items if item != "")

    def integers(self, field: str) -> tuple[int, ...]:
        items = self.texts(field)
        if not all(item.isdecimal() and len(item) < 10 for item in items):
            raise FieldError(field, "Give whole numbers, with commas between them.")
        return tuple(map(int, items))


def _as_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
