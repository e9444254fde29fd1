"""What a branch, or a whole path, asks of one column."""

import math
from dataclasses import dataclass
from functools import cached_property

from cartwheel.data.schema import Column
from cartwheel.render.words import level_text, printable, value_text


@dataclass(frozen=True)
class Condition:
    """low < value <= high, and for text a level that is in `levels` or, if `excludes`, is not."""

    column: Column
    low: float = -math.inf  # infinite where only missing values pass
    high: float = math.inf
    levels: frozenset[int] = frozenset()
    excludes: bool = True
    takes_missing: bool = False
    says_missing: bool = False  # whether the words need to mention missing values

    def __and__(self, other: "Condition") -> "Condition":
        if self.excludes == other.excludes:
            levels = self.levels | other.levels if self.excludes else self.levels & other.levels
        else:
            levels = other.levels - self.levels if self.excludes else self.levels - other.levels
        return Condition(
            self.column,
            max(self.low, other.low),
            min(self.high, other.high),
            levels,
            self.excludes and other.excludes,
            self.takes_missing and other.takes_missing,
            self.says_missing or other.says_missing,
        )

    @cached_property
    def text(self) -> str:
        return self.words()

    @property
    def has_alternative(self) -> bool:
        """Whether the words end in "or missing"."""
        return self.takes_missing and self.says_missing and self.low < math.inf

    def words(self, most_levels: int | None = None) -> str:
        name = printable(self.column.name)
        if self.low == math.inf:
            return f"{name} is missing"
        return self._for_present_values(name, most_levels) + " or missing" * self.has_alternative

    def _for_present_values(self, name: str, most_levels: int | None) -> str:
        column, has_low, has_high = self.column, self.low > -math.inf, self.high < math.inf
        if self.levels:
            listed = [level_text(column.levels[code]) for code in sorted(self.levels)[:most_levels]]
            if len(self.levels) == 1:
                return f"{name} is {'not ' * self.excludes}{listed[0]}"
            rest = f", … {len(self.levels) - len(listed):,} more" if len(listed) < len(self.levels) else ""
            return f"{name} {'not ' * self.excludes}in {{{', '.join(listed)}{rest}}}"
        if not has_low and not has_high:
            return f"{name} is not missing"
        if column.kind == "boolean":
            return f"{name} is {'true' if has_low else 'false'}"
        if not has_high:
            return f"{name} > {value_text(column, self.low)}"
        return f"{value_text(column, self.low) + ' < ' if has_low else ''}{name} <= {value_text(column, self.high)}"


def all_of(conditions: list[Condition]) -> str:
    """Conditions on different columns, as one rule."""
    if len(conditions) == 1:
        return conditions[0].text
    return " and ".join(f"({part.text})" if part.has_alternative else part.text for part in conditions) or "all rows"
