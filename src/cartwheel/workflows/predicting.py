"""Predictions for every row of a file, a batch at a time, so that the file may be larger than memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from cartwheel.data.columns import level_name, unnamed
from cartwheel.errors import CartwheelError
from cartwheel.files.atomic import PathLike
from cartwheel.files.models import gives_probabilities
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Cells, is_empty, joined
from cartwheel.files.reading.types.columns import typed
from cartwheel.files.tables import cell_batches, no_rows
from cartwheel.files.writing.tables import Batch, extended
from cartwheel.notes import Note
from cartwheel.workflows.matching import features_of, known_columns, matched


@dataclass
class Predictions:
    """Iterate for batches of the user's rows with predictions added. The count and notes fill as it goes."""

    model: Any
    path: PathLike
    options: ReadOptions
    probabilities: bool = False
    n_jobs: int | None = None
    column: str = "prediction"
    row_count: int = 0
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.probabilities and not gives_probabilities(self.model):
            raise CartwheelError("--probabilities needs a classification tree, and this model is not one.")

    def __iter__(self) -> Iterator[Batch]:
        return self.of(cell_batches(self.path, self.options, self.model.schema))

    def of(self, batches: Iterable[Cells]) -> Iterator[Batch]:
        schema = self.model.schema
        indices: list[int] = []
        for cells in _without_empty_end(batches):
            if not indices:
                indices, sources = matched(cells, schema)
                known = known_columns(schema, sources)
            _refuse_lost_cells(cells, indices)
            cells = cells.pick(indices)
            # With none of the model's columns, any column gives the number of rows.
            needed = replace(
                cells, table=pl.DataFrame([cells.table[name] for name in known or cells.table.columns[:1]])
            )
            table = typed(needed, known)
            # A column with a fault goes out as the user wrote it.
            readable = {name: table.columns[name] for name in known if name not in table.faults}
            batch = extended(cells, readable, self._predicted(features_of(cells, table, sources, schema)))
            self.row_count += cells.table.height
            self.notes = cells.origin.notes
            yield batch

    def as_lists(self) -> dict[str, list[Any]]:
        """The added columns alone, ready for JSON."""
        table = pl.concat([batch.cells[:, -len(self._added_names()) :] for batch in self])
        columns = [column.cast(pl.String) if column.dtype.is_temporal() else column for column in table]
        return {name: column.to_list() for name, column in zip(self._added_names(), columns, strict=True)}

    def _added_names(self) -> list[str]:
        classes = self.model.classes if self.probabilities else ()
        return [self.column, *(f"probability_{level_name(name)}" for name in classes)]

    def _predicted(self, features: pl.DataFrame) -> dict[str, Any]:
        if not self.probabilities:
            return {self.column: self.model.predict(features, n_jobs=self.n_jobs)}
        leaves = self.model.apply(features, self.n_jobs)
        predicted, shares = self.model.classes[self.model.node_classes[leaves]], self.model.tree.values.T[:, leaves]
        return dict(zip(self._added_names(), [predicted, *shares], strict=True))


def _without_empty_end(batches: Iterable[Cells]) -> Iterator[Cells]:
    """The batches without trailing empty rows. Other empty rows stay, so that predictions line up."""
    waiting: list[Cells] = []
    has_rows = False
    for cells in batches:
        filled = cells.filled().arg_true()
        if len(filled):
            has_rows = True
            yield joined([*waiting, cells.rows(slice(filled[-1] + 1))])
            waiting, cells = [], cells.rows(slice(filled[-1] + 1, None))
        if cells.table.height or not (has_rows or waiting):
            waiting.append(cells)
    if not has_rows:
        raise no_rows(waiting[0].origin) if waiting else CartwheelError("The file has no rows.")


def _refuse_lost_cells(cells: Cells, indices: list[int]) -> None:
    for index in sorted(set(range(cells.table.width)) - set(indices)):
        if not is_empty(column := unnamed(cells.table.to_series(index))):
            line = cells.lines[column.is_not_null().arg_max() or 0]
            raise cells.origin.error(line, f"field {index + 1} has a value, but no name in the header. Give it one.")
