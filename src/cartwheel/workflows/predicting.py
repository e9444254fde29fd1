"""Predictions for every row of a file, a batch at a time, so that the file may be larger than memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from cartwheel.data.columns import level_name, unnamed
from cartwheel.data.encoding import encode
from cartwheel.data.exposure import as_totals
from cartwheel.data.schema import Column, Schema
from cartwheel.errors import CartwheelError, RowError
from cartwheel.files.atomic import PathLike
from cartwheel.files.models import gives_probabilities
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Cells, is_empty, joined
from cartwheel.files.reading.types.columns import typed
from cartwheel.files.tables import cell_batches, no_rows
from cartwheel.files.writing.tables import Batch, extended
from cartwheel.notes import Note
from cartwheel.tree.explaining import strongest_reasons
from cartwheel.tree.model import TreeModel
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
    reasons: int | None = None
    exposure: str | None = None  # the name of a column, to predict totals over it
    row_count: int = 0
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.probabilities and not gives_probabilities(self.model):
            raise CartwheelError(
                "--probabilities needs a classification tree or a logistic tree, and this model is not one."
            )
        if self.reasons is not None and not isinstance(self.model, TreeModel):
            raise CartwheelError("--reasons needs a tree, and this model is a clustering.")
        if self.exposure is not None and (gives_probabilities(self.model) or not isinstance(self.model, TreeModel)):
            raise CartwheelError("--exposure needs a tree that predicts a number, and this model is not one.")

    @property
    def schema(self) -> Schema:
        """Of the columns to read: the model's, and last the exposure."""
        schema: Schema = self.model.schema
        if self.exposure is None or self.exposure in schema.names:
            return schema
        return replace(schema, columns=(*schema.columns, Column(self.exposure)))

    def __iter__(self) -> Iterator[Batch]:
        return self.of(cell_batches(self.path, self.options, self.schema))

    def of(self, batches: Iterable[Cells]) -> Iterator[Batch]:
        schema = self.schema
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
        reasons = (f"{name}_{rank + 1}" for rank in range(self.reasons or 0) for name in ("reason", "effect"))
        return [self.column, *(f"probability_{level_name(name)}" for name in classes), *reasons]

    def _predicted(self, features: pl.DataFrame) -> dict[str, Any]:
        model, exposure = self.model, None if self.exposure is None else features[self.exposure]
        features = features[:, : len(model.schema)]
        if self.probabilities:
            probabilities = model.predict_proba(features, self.n_jobs)
            columns = [model.classes[model.decided(probabilities)], *probabilities.T]
        else:
            try:
                columns = [as_totals(model.predict(features, n_jobs=self.n_jobs), exposure)]
            except RowError as error:
                raise error.moved(self.row_count, 0) from None
        if self.reasons is not None:
            names = pl.Series([*model.schema.names, None])
            found = strongest_reasons(model, encode(features, model.schema), self.reasons, self.n_jobs)
            for reasons, effects in zip(*found, strict=True):
                columns += [names[reasons], pl.Series(np.where(reasons < 0, np.nan, effects), nan_to_null=True)]
        return dict(zip(self._added_names(), columns, strict=True))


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
