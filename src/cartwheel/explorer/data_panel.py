"""The Data view: which file to read and how, and a description of the table that results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from cartwheel import progress
from cartwheel.data.columns import unnamed
from cartwheel.errors import CartwheelError
from cartwheel.explorer.forms import Form, blaming, note_texts
from cartwheel.explorer.sources import Sources
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Cells
from cartwheel.files.reading.names import named_columns
from cartwheel.files.reading.types.columns import Typed
from cartwheel.files.tables import read_cells, without_empty_columns
from cartwheel.render.words import counted
from cartwheel.workflows.reading import training_rows

_MOST_DESCRIBED = 1_000
_PREVIEW_ROWS, _PREVIEW_COLUMNS, _CELL_LENGTH = 8, 40, 60


@dataclass(frozen=True)
class TableChoice:
    path: Path
    options: ReadOptions
    target: str | None  # without `supervised`, the label
    supervised: bool
    drop: tuple[str, ...]
    keep: tuple[str, ...]

    @classmethod
    def of(cls, form: Form, sources: Sources) -> "TableChoice":
        table = form.part("table")
        header = table.choice("header", ("names", "data"))
        options = ReadOptions(
            encoding=(table.text("encoding") or "").strip() or "utf-8",
            header=None if header is None else header == "names",
            skip_rows=table.integer("skip_rows", 0),
            skip_line=table.integers("skip_line"),
            missing=table.texts("missing"),
            text=table.texts("text"),
            keep_totals=table.flag("keep_totals"),
            **{field: table.text(field) for field in ("sheet", "separator", "decimal", "dates")},
        )
        choice = cls(
            sources.path(table.text("source") or ""), options, None, True, table.texts("drop"), table.texts("keep")
        )
        return choice.aimed_at(table.text("target"), supervised=True)

    def aimed_at(self, target: str | None, supervised: bool) -> "TableChoice":
        """This choice with another target or, without `supervised`, another label."""
        return replace(
            self, target=target, supervised=supervised, drop=tuple(name for name in self.drop if name != target)
        )


class LoadedTable:
    def __init__(self, choice: TableChoice, read: Callable[[Path, ReadOptions], tuple[Cells, Typed]]) -> None:
        self.choice = choice
        with progress.stage("Reading the file", 0, 0), blaming("table"):
            cells, typed = read(choice.path, choice.options)
            self.row_count = cells.table.height  # with those that have no target
            self.reading = training_rows(cells, typed, choice.target, choice.supervised, choice.drop, choice.keep)

    @cached_property
    def outline(self) -> dict[str, Any]:
        """The table's name, size, columns, target and notes, which every view shows."""
        reading, target = self.reading, self.reading.target
        return {
            "name": self.choice.path.name,
            "size": f"{counted(reading.cells.table.height, 'row')} × {counted(reading.cells.table.width, 'column')}",
            "names": reading.cells.table.columns,
            "target": None if target is None else target.name,
            "notes": note_texts(reading.notes),
        }

    @cached_property
    def description(self) -> dict[str, Any]:
        reading = self.reading
        columns = [reading.columns.get(column.name, column) for column in reading.cells.table[:, :_MOST_DESCRIBED]]
        used = set(reading.features.columns)
        return (
            self.outline
            | _choices(self.choice, reading.cells.table.columns)
            | {
                "columns": [_about(column) | {"isUsed": column.name in used} for column in columns],
                "preview": [
                    [_cell(value) for value in column.head(_PREVIEW_ROWS)] for column in columns[:_PREVIEW_COLUMNS]
                ],
            }
        )


def unread_description(choice: TableChoice) -> dict[str, Any]:
    """The description of a file that has a fault, as far as it can be read, so that the user can mend it."""
    empty: dict[str, Any] = {
        "name": choice.path.name,
        "names": [],
        "columns": [],
        "preview": [],
        "notes": [],
        "target": choice.target,
    }
    try:
        table = without_empty_columns(read_cells(choice.path, choice.options, verbatim=True)).table
        choices = _choices(choice, table.columns)
    except CartwheelError:
        return empty
    return (
        empty
        | choices
        | {
            "names": table.columns,
            "columns": [
                {"name": name, "isUsed": name not in choices["drop"]} for name in table.columns[:_MOST_DESCRIBED]
            ],
            "preview": [[_cell(value) for value in column] for column in table[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]],
        }
    )


def _choices(choice: TableChoice, names: list[str]) -> dict[str, list[str]]:
    """The dropped, kept and text columns by their exact names. The command line also takes inexact ones."""
    chosen = {"drop": choice.drop, "keep": choice.keep, "text": choice.options.text}
    return {field: sorted(named_columns(given, names)) for field, given in chosen.items()}


def _about(column: pl.Series) -> dict[str, Any]:
    kinds = {pl.Boolean: "yes or no", pl.Date: "date", pl.Datetime: "date and time"}
    kind = "number" if column.dtype.is_numeric() else kinds.get(column.dtype.base_type(), "text")
    present = unnamed(column).drop_nulls()
    if not len(present) or column.dtype.is_nested():
        values = ""
    elif kind in ("text", "yes or no"):
        first = ", ".join(_cell(value) for value in present.head(1_000).unique(maintain_order=True).head(4))
        values = f"{counted(count := present.n_unique(), 'value')}: {first}{', …' * (count > 4)}"
    else:
        values = f"{_cell(present.min())} to {_cell(present.max())}"
    return {"name": column.name, "kind": kind, "missing": column.null_count(), "values": values}


def _cell(value: Any) -> str:
    text = "" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)
    return text if len(text) <= _CELL_LENGTH else f"{text[: _CELL_LENGTH - 1]}…"
