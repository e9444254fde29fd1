"""The exception for a user's mistake, and checks of parameters that raise it."""

import difflib
import math
from collections.abc import Collection, Iterable
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType

ON_WORKERS = (
    "fit, cluster and predict can work on it a part at a time: add --workers N, or --scheduler ADDRESS for a cluster."
)


class CartwheelError(ValueError):
    """Something is wrong with the data, a setting or a file. The message names the cause."""


class RowError(CartwheelError):
    """A mistake in `count` rows. It keeps the first one's number, so that a partition's error can be renumbered."""

    def __init__(self, before: str, row: int, after: str, count: int = 0) -> None:
        super().__init__(before, row, after, count)
        self.before, self.row, self.after, self.count = before, row, after, count

    def __str__(self) -> str:
        others = f" and {self.count - 1:,} more" if self.count > 1 else ""
        return f"{self.before} row {self.row + 1:,} (counting from 1){others}{self.after}"

    def moved(self, rows_before: int, count: int) -> "RowError":
        """The same error, numbered within a table that has `rows_before` earlier rows and `count` such mistakes."""
        return RowError(self.before, rows_before + self.row, self.after, count)

    def within(self, part: str) -> "RowError":
        return RowError(f"{self.before} {part},", self.row, self.after, self.count)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a mistyped one, or nothing."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def require_integer(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or not least <= int(value) <= most:
        span = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise CartwheelError(f"{name} must be a whole number {span}, not {value!r}.")


def require_number(name: str, value: object, least: float) -> None:
    if isinstance(value, bool) or not isinstance(value, (float, int, Real)) or not least <= float(value) < math.inf:
        raise CartwheelError(f"{name} must be a finite number of at least {least:g}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise CartwheelError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CartwheelError(
            f'This needs the {extra} extra. In Cartwheel\'s folder, run: pip install ".[{extra}]"'
        ) from error
