"""The options that every command which reads a table shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from cartwheel.files.read_options import ReadOptions


def _option(kind: Any, text: str, metavar: str | None = None, *names: str) -> Any:
    option = typer.Option(*names, help=text, metavar=metavar, rich_help_panel="Reading the file", show_default=False)
    return Annotated[kind, option]


Drop = _option(list[str] | None, "Leave a column out. Repeat for more.", "COL", "--drop")
Keep = _option(list[str] | None, "Use a column that would be set aside as an identifier.", "COL", "--keep")

_READ_OPTIONS = {
    "encoding": _option(str | None, "The encoding, if not UTF-8: cp1252, gbk, utf-16, ...", "NAME"),
    "sheet": _option(str | None, "The sheet of a workbook, by name or by place from 1.", "NAME"),
    "separator": _option(str | None, "comma, semicolon, tab, bar, space, or any one character.", "MARK"),
    "header": _option(bool | None, "Whether the first row holds the column names.", None, "--header/--no-header"),
    "skip_rows": _option(int | None, "The number of lines above the table.", "N"),
    "skip_line": _option(list[int] | None, "Leave out line N, such as a row of units. Repeat for more.", "N"),
    "decimal": _option(str | None, "The decimal mark: point or comma.", "MARK"),
    "dates": _option(str | None, "How to read 01/02/2024: day-first or month-first.", "ORDER"),
    "missing": _option(list[str] | None, "Text that means a missing value. Repeat for more.", "TEXT"),
    "text": _option(list[str] | None, "Read a column as text, as it is written. Repeat for more.", "COL"),
    "keep_totals": _option(bool | None, "Take rows that look like totals as data.", None, "--keep-totals"),
}


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `ReadOptions` parameter to Typer as one option for each field.

    @reads_table
    def fit(file: str, options: ReadOptions, drop: Drop = None, keep: Keep = None) -> None: ...
    """
    parameters = inspect.signature(command, eval_str=True).parameters.values()
    [receiver] = [parameter.name for parameter in parameters if parameter.annotation is ReadOptions]
    shown = [parameter for parameter in parameters if parameter.name != receiver] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READ_OPTIONS.items()
    ]

    @functools.wraps(command)
    def with_options(*args: Any, **given: Any) -> None:
        chosen = {name: value for name in _READ_OPTIONS if (value := given.pop(name, None)) is not None}
        command(*args, **given, **{receiver: ReadOptions(**chosen)})

    with_options.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return with_options
