"""Options in sections of the help, and those that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from cartwheel.files.read_options import ReadOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class _Option(click.Option):
    def __init__(self, *names: Any, section: str = "Options", **settings: Any) -> None:
        settings.setdefault("metavar", {int: "N", float: "X"}.get(settings.get("type", str)))
        super().__init__(*names, **settings)
        self.section = section


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "section", "Options"), []).append(record)
        for section, records in sections.items():
            with formatter.section(section):
                formatter.write_dl(records, col_max=36)


def command(function: Callable[..., None]) -> click.Command:
    return click.command(cls=_Command, short_help=(function.__doc__ or "").partition("\n")[0])(function)


option = functools.partial(click.option, cls=_Option)


def together(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


as_json = option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
jobs = option("--jobs", type=int, help="Threads to use. By default, all cores.")
report = option("--report", metavar="FILE", help="Write a one-page HTML report here.")
seed = option("--seed", type=int, default=0, help="Seeds every random choice.")
target = option("--target", metavar="COL", help="The column to predict. By default, the last.")
weights = option("--weights", metavar="COL", help="A column of row weights.")
full = option("--full", is_flag=True, help="Print the whole model, however large.")


def output(text: str) -> Decorator:
    return option("--output", "-o", metavar="FILE", help=text)


_reading = functools.partial(option, section="Reading the file")

drop_and_keep = together(
    _reading("--drop", metavar="COL", multiple=True, help="Leave a column out. Repeat for more."),
    _reading("--keep", metavar="COL", multiple=True, help="Use a column that would be set aside as an identifier."),
)


def reads_table(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of `ReadOptions`, which it receives together as `options`."""

    @_reading("--encoding", metavar="NAME", help="The encoding, if not UTF-8: cp1252, gbk, utf-16, ...")
    @_reading("--sheet", metavar="NAME", help="The sheet of a workbook, by name or by number from 1.")
    @_reading("--separator", metavar="MARK", help="comma, semicolon, tab, bar, space, or any one character.")
    @_reading("--header/--no-header", default=None, help="Whether the first row holds the column names.")
    @_reading("--skip-rows", type=int, help="The number of lines above the table.")
    @_reading("--skip-line", type=int, multiple=True, help="Leave out line N, such as a row of units. Repeat for more.")
    @_reading("--decimal", metavar="MARK", help="The decimal mark: point or comma.")
    @_reading("--dates", metavar="ORDER", help="How to read 01/02/2024: day-first or month-first.")
    @_reading("--missing", metavar="TEXT", multiple=True, help="Text that means a missing value. Repeat for more.")
    @_reading("--text", metavar="COL", multiple=True, help="Read a column as text, as it is written. Repeat for more.")
    @_reading("--keep-totals", is_flag=True, help="Take rows that look like totals as data.")
    @functools.wraps(function)
    def with_options(**values: Any) -> None:
        chosen = {field.name: values.pop(field.name, None) for field in fields(ReadOptions)}
        function(options=ReadOptions(**given(**chosen)), **values)

    return with_options


def given(**values: Any) -> dict[str, Any]:
    """Those of the options that the user has set."""
    return {name: value for name, value in values.items() if value is not None and value != ()}
