"""Predictions made by workers: written by them into a folder, or passed on in order to one file."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from cartwheel.files.atomic import PathLike, new_folder
from cartwheel.files.partitions.file_partition import FilePartition
from cartwheel.files.partitions.many_files import ManyFiles
from cartwheel.files.tables import no_rows
from cartwheel.files.writing.tables import Batch, write_table
from cartwheel.notes import Note
from cartwheel.workflows.distributed.reading import conventions_of, on_partitions, partitions_of
from cartwheel.workflows.predicting import Predictions

_PARTITIONS_AHEAD = 6  # of the one that is being written


@dataclass
class DistributedPredictions(Predictions):
    def __iter__(self) -> Iterator[Batch]:
        started = deque(
            on_partitions(_predicted, [partition], *self._job) for partition in self._partitions[:_PARTITIONS_AHEAD]
        )
        for index, partition in enumerate(self._partitions, _PARTITIONS_AHEAD):
            [(batches, notes)] = started.popleft().results()
            started.extend(
                on_partitions(_predicted, [later], *self._job) for later in self._partitions[index : index + 1]
            )
            self._record(partition, sum(len(batch.cells) for batch in batches), notes)
            yield from batches
        self._require_rows()

    def write_parts(self, folder: PathLike) -> None:
        """Have the workers write one file for each partition, in that partition's format."""
        with new_folder(folder) as draft:
            written = on_partitions(_written, self._partitions, *self._job, draft).results()
            for partition, (count, notes) in zip(self._partitions, written, strict=True):
                self._record(partition, count, notes)
            self._require_rows()

    @cached_property
    def _partitions(self) -> list[FilePartition]:
        return partitions_of(self.path, self.options, self.schema)

    @cached_property
    def _files(self) -> ManyFiles:
        return ManyFiles(self.path, self._partitions)

    @cached_property
    def _job(self) -> tuple[Predictions, dict[str, str]]:
        known = {column.name: column for column in self.schema.columns}
        job = Predictions(
            self.model, self.path, self.options, self.probabilities, 1, self.column, self.reasons, self.exposure
        )
        return job, conventions_of(self._partitions, known)

    def _record(self, partition: FilePartition, row_count: int, notes: list[Note]) -> None:
        self._files.note(partition.name, notes)
        self.row_count, self.notes = self.row_count + row_count, self._files.origin.notes

    def _require_rows(self) -> None:
        if not self.row_count:
            raise no_rows(self._files.origin)


def _predicted(
    partition: FilePartition, job: Predictions, conventions: dict[str, str]
) -> tuple[list[Batch], list[Note]]:
    cells, job = list(partition.batches()), replace(job, notes=[])
    if not any(batch.filled().any() for batch in cells):
        return [], []
    cells[0].origin.conventions.update(conventions)
    return list(job.of(cells)), job.notes


def _written(
    partition: FilePartition, job: Predictions, conventions: dict[str, str], folder: Path
) -> tuple[int, list[Note]]:
    batches, notes = _predicted(partition, job, conventions)
    if batches:
        start = 0 if partition.span is None else partition.span.start
        name = f"part-{partition.number:05}-{start:012}.{'parquet' if partition.first_file.is_parquet else 'csv'}"
        write_table(batches, folder / name)
    return sum(len(batch.cells) for batch in batches), notes
