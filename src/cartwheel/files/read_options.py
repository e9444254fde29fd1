"""What a user can settle about a file. Light to import, since the command line builds its options from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from cartwheel.errors import CartwheelError, require_choice, require_integer

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_SPELLINGS = {**SEPARATORS, "\\t": "\t", "pipe": "|", "whitespace": " ", "point": "."}


@dataclass(frozen=True)
class ReadOptions:
    """None means that the reader works it out from the file. docs/files.md describes each field."""

    encoding: str = "utf-8"
    sheet: str | int | None = None  # a name, or a position counted from 1
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None  # lines above the table
    skip_line: Sequence[int] = ()  # lines anywhere, counted from 1
    decimal: str | None = None
    dates: str | None = None
    missing: Sequence[str] = ()
    text: Sequence[str] = ()
    keep_totals: bool = False

    def __post_init__(self) -> None:
        for name in ("skip_line", "missing", "text"):
            given = getattr(self, name)
            items = [given] if isinstance(given, str | int | float) else () if given is None else given
            object.__setattr__(self, name, tuple(items if name == "skip_line" else map(str, items)))
        for name in ("separator", "decimal"):
            object.__setattr__(self, name, _SPELLINGS.get(getattr(self, name), getattr(self, name)))

        separator = self.separator
        if separator is not None and not (
            isinstance(separator, str) and len(separator) == 1 and separator.isascii() and separator not in '"\r\n\0'
        ):
            raise CartwheelError(
                f"--separator must be one character or one of {', '.join(SEPARATORS)}, not {separator!r}."
            )
        if self.decimal is not None:
            require_choice("--decimal", self.decimal, (".", ","))
        if self.dates is not None:
            require_choice("--dates", self.dates, ("day-first", "month-first"))
        if self.header not in (None, True, False) or type(self.header) is int:
            raise CartwheelError(f"header must be True, False or None, not {self.header!r}.")
        if self.skip_rows is not None:
            require_integer("--skip-rows", self.skip_rows, 0, 2**31)
        for line in self.skip_line:
            require_integer("--skip-line", line, 1, 2**31)
        try:
            "".encode(self.encoding)
        except (LookupError, TypeError, ValueError):
            raise CartwheelError(
                f"--encoding {self.encoding!r} is not a known encoding. Usual ones are utf-8, cp1252, gbk and utf-16."
            ) from None
