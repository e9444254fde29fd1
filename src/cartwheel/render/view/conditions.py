"""What a branch, or a whole path, asks of one column."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import filterfalse

from cartwheel.data.schema import Column
from cartwheel.render.words import level_text, printable, value_text


@dataclass(slots=True)
class Condition:
    """low < value <= high, and for text a level that is in `levels` or, if `excludes`, is not."""

    column: Column
    low: float = -math.inf  # infinite where only missing values pass
    high: float = math.inf
    levels: tuple[int, ...] = ()  # sorted
    excludes: bool = True
    takes_missing: bool = False
    says_missing: bool = False  # whether the words need to mention missing values
    _clause: str = field(default="", compare=False)  # kept, since many paths share a condition

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(
            self.column,
            max(self.low, other.low),
            min(self.high, other.high),
            self._levels_with(other) if self.levels or other.levels else (),
            self.excludes and other.excludes,
            self.takes_missing and other.takes_missing,
            self.says_missing or other.says_missing,
        )

    def _levels_with(self, other: "Condition") -> tuple[int, ...]:
        if self.excludes and other.excludes:
            return tuple(sorted({*self.levels, *other.levels}))
        listing, second = (other, self) if self.excludes else (self, other)
        return tuple((filterfalse if second.excludes else filter)(set(second.levels).__contains__, listing.levels))

    @property
    def has_alternative(self) -> bool:
        """Whether the words end in "or missing"."""
        return self.takes_missing and self.says_missing and self.low < math.inf

    def words(self, most_levels: int | None = None) -> str:
        column, low, high = self.column, self.low, self.high
        name = printable(column.name)
        if low == math.inf:
            return f"{name} is missing"
        if self.levels:
            words = f"{name} {self._level_words(most_levels)}"
        elif low == -math.inf and high == math.inf:
            words = f"{name} is not missing"
        elif column.kind == "boolean":
            words = f"{name} is {'true' if low > -math.inf else 'false'}"
        elif high == math.inf:
            words = f"{name} > {value_text(column, low)}"
        else:
            words = f"{value_text(column, low) + ' < ' if low > -math.inf else ''}{name} <= {value_text(column, high)}"
        return f"{words} or missing" if self.takes_missing and self.says_missing else words

    def clause(self, most_levels: int | None = None) -> str:
        """The condition's text, fit to be joined to others with "and"."""
        return f"({self.words(most_levels)})" if self.has_alternative else self.words(most_levels)

    def _level_words(self, most: int | None) -> str:
        listed = list(map(level_text, map(self.column.levels.__getitem__, self.levels[:most])))
        if len(self.levels) == 1:
            return f"is {'not ' * self.excludes}{listed[0]}"
        rest = f", … {len(self.levels) - len(listed):,} more" if len(listed) < len(self.levels) else ""
        return f"{'not ' * self.excludes}in {{{', '.join(listed)}{rest}}}"


def all_of(conditions: Collection[Condition]) -> str:
    """Conditions on different columns, as one rule."""
    if len(conditions) == 1:
        return next(iter(conditions)).words()
    for condition in conditions:
        if not condition._clause:
            condition._clause = condition.clause()
    return " and ".join([condition._clause for condition in conditions]) or "all rows"
