"""The sizes past which a table is refused. docs/limits.md explains them."""

from cartwheel.errors import CartwheelError

MOST_ROWS = 1_000_000_000  # the exact search has 30 bits for a row's number
MOST_COLUMNS = 50_000
MOST_LEVELS = 1_000_000
MOST_CLASSES = 1_000
MOST_SHEET_CELLS = 100_000_000


def refuse_many_levels(column: str, count: int) -> None:
    refuse_past(MOST_LEVELS, count, f"Column {column!r}", "levels", "Leave it out, or group its values.")


def refuse_past(limit: int, count: int, subject: str, things: str, advice: str = "") -> None:
    if count > limit:
        raise CartwheelError(f"{subject} has {count:,} {things}, and the limit is {limit:,}. {advice}".rstrip())
