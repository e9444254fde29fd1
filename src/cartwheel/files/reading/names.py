"""Finding the columns that a user names, and naming them in messages."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from cartwheel.errors import CartwheelError, suggestion


def folded(name: str) -> str:
    """A name without its letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


def matches(name: str, columns: Iterable[str]) -> list[str]:
    columns = list(columns)
    return [name] if name in columns else [column for column in columns if folded(column) == folded(name)]


def find_column(name: str, columns: Iterable[str]) -> str:
    """The column that a user means, forgiving letter case and spaces where that is unambiguous."""
    columns = list(columns)
    found = matches(name, columns)
    if len(found) > 1:
        raise CartwheelError(f"{name!r} could be any of the columns {quoted_list(found)}. Give the exact name.")
    if not found:
        raise CartwheelError(
            f"There is no column {name!r}.{suggestion(name, columns) or f' There are {quoted_list(columns, 12)}.'}"
        )
    return found[0]


def named_columns(names: str | Sequence[str], columns: Collection[str]) -> set[str]:
    """The columns that an option names. One value may list several, with commas."""
    found = set()
    for name in [names] if isinstance(names, str) else names:
        try:
            found.add(find_column(name, columns))
        except CartwheelError:
            if "," not in name:
                raise
            found |= {find_column(part, columns) for part in name.split(",")}
    return found


def quoted(text: str) -> str:
    """Users' text in a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def quoted_list(names: Iterable[str], most: int = 5) -> str:
    names = list(names)
    return ", ".join(map(quoted, names[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")
