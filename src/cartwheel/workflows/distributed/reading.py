"""Files as a table on workers. A sample from every partition settles what the columns are, as a whole file would."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cartwheel.data.columns import unnamed
from cartwheel.data.distributed.blocks import DaskBlocks
from cartwheel.data.distributed.partitions import Source
from cartwheel.data.distributed.runners import current_runner
from cartwheel.data.encoding import learn_unchecked
from cartwheel.data.exposure import as_rates
from cartwheel.data.schema import Column, Notation, Schema
from cartwheel.errors import CartwheelError, RowError, counted
from cartwheel.files.atomic import PathLike
from cartwheel.files.partitions.agreement import Agreement, FileStyle, style_of
from cartwheel.files.partitions.file_partition import FilePartition
from cartwheel.files.partitions.many_files import ManyFiles, whole_files
from cartwheel.files.read_options import ReadOptions
from cartwheel.files.reading.cells import Cells, joined
from cartwheel.files.reading.names import find_column, named_columns, quoted
from cartwheel.files.reading.totals import typed_without_totals
from cartwheel.files.reading.types.columns import typed
from cartwheel.files.reading.types.na_values import notation_of
from cartwheel.files.tables import no_rows, origin_for, without_empty_columns
from cartwheel.notes import Note, RowsLeftOut
from cartwheel.workflows.matching import features_of
from cartwheel.workflows.reading import chosen_columns
from cartwheel.workflows.trees import Labelled

_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 1_000_000
_LEAST_PER_PARTITION = 10
_MOST_PROBED, _PROBED_ROWS = 8, 8_000
_LAST_ROWS = 3  # are never sampled, since in a large file they may be totals


class Plan(NamedTuple):
    """How every partition is typed."""

    features: list[str]
    target: str | None
    weights: str | None
    supervised: bool
    known: Mapping[str, Column]
    conventions: Mapping[str, str]
    exposure: str | None


class Loaded(NamedTuple):
    features: pl.DataFrame
    target: pl.Series | None
    weight: pl.Series | None
    facts: tuple[int, list[Note]]  # the rows that had no target, and notes


class Sample(NamedTuple):
    cells: Cells
    row_count: int  # of the whole partition
    style: FileStyle | None  # of the whole partition, in a table of several files


class Shown(NamedTuple):
    """The sample that a report draws, in place of a local `Reading`."""

    features: pl.DataFrame
    target: pl.Series | None
    notes: list[Note]


@dataclass
class DistributedTable:
    """A table in partitions. Its `parts` (features, target, weights) are read when a fit asks for them."""

    files: ManyFiles
    partitions: list[FilePartition]
    plan: Plan
    sample: Labelled  # which shows the columns and their types
    notes: list[Note]

    def __post_init__(self) -> None:
        self._source = Source(self.partitions, load, (self.plan,))
        features, target, weight = map(self._source.part, range(3))
        self.parts = (
            features,
            (target if self.plan.target else None),
            (weight if self.plan.weights or self.plan.exposure else None),
        )

    @property
    def notation(self) -> Notation:
        return notation_of(self.files.origin)

    def for_testing(self, path: PathLike) -> "DistributedTable":
        """The table at `path`, read with this one's columns and types."""
        schema = Schema(tuple(map(Column, self.plan.features)), notation=self.notation)
        partitions = partitions_of(path, self.files.origin.options, schema)
        plan = self.plan._replace(conventions=conventions_of(partitions, self.plan.known))
        return DistributedTable(ManyFiles(path, partitions), partitions, plan, self.sample, [])

    def shown(self) -> "Shown":
        features, target, _ = self.sample
        sampled = Note(f"The pictures show {counted(len(features), 'row')}, drawn from all through the table.")
        return Shown(features, target if self.plan.target else None, [*self.notes, sampled])

    def later_notes(self) -> list[Note]:
        """The notes that arose only once the workers had read all the rows."""
        origin, facts = self.files.origin, self._source.facts()
        said = len(origin.notes)
        for partition, (_, notes) in zip(self.partitions, facts, strict=True):
            self.files.note(partition.name, notes)
        if dropped := sum(count for count, _ in facts):
            origin.note(Note(f"Dropped {counted(dropped, 'row')} of {origin.name} with no target."))
        return origin.notes[said:]


def on_partitions(function: Any, partitions: Sequence[FilePartition], *args: Any) -> DaskBlocks[Any]:
    return DaskBlocks.from_calls(current_runner(), function, [(partition,) for partition in partitions], *args)


def partitions_of(path: PathLike, options: ReadOptions, schema: Schema | None = None) -> list[FilePartition]:
    if path == "-":
        raise CartwheelError("Workers cannot read standard input. Give a file, a folder or a pattern.")
    files = whole_files(origin_for(path, options, schema), schema.names if schema else ())
    return [partition for own in on_partitions(FilePartition.cut, files).results() for partition in own]


def read_distributed(
    path: PathLike,
    options: ReadOptions,
    target: str | None = None,
    weights: str | None = None,
    supervised: bool = True,
    drop: Sequence[str] = (),
    keep: Sequence[str] = (),
    exposure: str | None = None,
) -> DistributedTable:
    files = ManyFiles(path, partitions := partitions_of(path, options))
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(partitions[0].first_file.columns))
    samples = _samples(partitions, max(_LEAST_PER_PARTITION, size // len(partitions)))
    cells = joined(
        [files.adopt(partition, sample.cells) for partition, sample in zip(partitions, samples, strict=True)]
    )
    if not (row_count := sum(sample.row_count for sample in samples)):
        raise no_rows(files.origin)
    origin = files.origin
    cells = without_empty_columns(cells)
    table = typed(cells)
    as_text = named_columns(options.text, cells.table.columns)
    names, target = chosen_columns(cells, table, target, supervised, drop, keep)
    used = features_of(cells, table, {name: name for name in [*names, *filter(None, [target])]})
    if supervised and used[:, -1].null_count() == len(used):
        raise CartwheelError(f"The target {quoted(used.columns[-1])} is missing in every row of {origin.name}.")
    weights, exposure = (name and find_column(name, names) for name in (weights, exposure))
    schema = learn_unchecked(used, None, n_jobs=1)[0]
    known = {column.name: column for column in schema.columns if column.name not in as_text}
    features = [name for name in names if name not in (weights, exposure)]
    plan = Plan(features, target, weights, supervised, known, origin.conventions, exposure)
    read = f"Read {counted(row_count, 'row')} and {counted(cells.table.width, 'column')} from {origin.described}."
    return DistributedTable(
        files, partitions, plan, Labelled(used[plan.features], used[:, -1]), [Note(read), *origin.notes]
    )


def conventions_of(partitions: list[FilePartition], known: Mapping[str, Column]) -> dict[str, str]:
    """The decimal mark and the order of dates, which one partition alone may leave in doubt."""
    if partitions[0].first_file.is_parquet or len(partitions) == 1:
        return {}
    # Any file may differ from the rest, whereas a few partitions speak for one file.
    probed = partitions if partitions[-1].number else partitions[:: -(-len(partitions) // _MOST_PROBED)]
    samples = _samples(probed, max(_LEAST_PER_PARTITION, _PROBED_ROWS // len(probed)), list(known))
    cells = joined([sample.cells for sample in samples])
    if cells.table.height:
        typed(cells, known)
    return cells.origin.conventions


def _samples(partitions: Sequence[FilePartition], size: int, used: Sequence[str] = ()) -> list[Sample]:
    """A sample of each partition. Files that disagree about the columns in `used`, or about any, are refused."""
    samples, agreement = (
        on_partitions(_sample, partitions, size, partitions[-1].number > 0, used).results(),
        Agreement(),
    )
    for sample in samples:
        if sample.style:
            agreement.add(sample.style)
    return samples


def _sample(partition: FilePartition, size: int, with_style: bool, used: Sequence[str]) -> Sample:
    """About `size` rows, with a value of each column that has any."""
    cells = partition.cells_without_totals()
    height, style = cells.table.height, style_of(cells, used) if with_style else None
    if height > size + _LAST_ROWS:
        rows = np.random.default_rng([partition.number, partition.first_line]).choice(
            height - _LAST_ROWS, size, replace=False
        )
        firsts = [unnamed(column).is_not_null().arg_max() or 0 for column in cells.table if not column[rows].count()]
        rows = np.union1d(rows, np.array(firsts, int))
        # A copy of the text, which would otherwise keep all the partition's buffers.
        table = pl.DataFrame.deserialize(cells.table[rows].serialize())
        cells = replace(cells, table=table, lines=cells.lines.gather(rows))
    return Sample(cells, height, style)


def load(partition: FilePartition, plan: Plan) -> Loaded:
    cells = partition.cells()
    if not cells.table.height:
        return Loaded(pl.DataFrame(), pl.Series(), pl.Series(), (0, []))
    origin = cells.origin
    origin.conventions.update(plan.conventions)
    sources = {}
    for name in [*plan.features, *filter(None, [plan.weights, plan.exposure, plan.target])]:
        try:
            sources[name] = find_column(name, cells.table.columns)
        except CartwheelError as error:
            raise CartwheelError(f"{origin.name}: {error}") from None
    cells, table = typed_without_totals(cells, {sources[name]: column for name, column in plan.known.items()})
    used = features_of(cells, table, sources)
    if plan.supervised and used[:, -1].has_nulls():
        used = used.filter(unnamed(used[:, -1]).is_not_null())
    target, weight = (None if name is None else used[name] for name in (plan.target, plan.weights))
    if plan.exposure is not None and len(used):
        try:
            target, weight = as_rates(target, weight, used[plan.exposure])
        except RowError as error:
            raise CartwheelError(str(error.within(f"a part of {origin.name}"))) from None
        weight = pl.Series(weight)
    notes: list[Note] = [note for note in origin.notes if isinstance(note, RowsLeftOut)]
    return Loaded(used[plan.features], target, weight, (cells.table.height - len(used), notes))
