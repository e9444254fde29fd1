"""Files on workers as the rows that a tree is fitted and scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from cartwheel import progress
from cartwheel.data.threads import Threads
from cartwheel.evaluation.holding_out import can_spare_rows, divisions
from cartwheel.files.atomic import PathLike
from cartwheel.files.read_options import ReadOptions
from cartwheel.fitting.wild_rows import wild_row_notes
from cartwheel.notes import Note
from cartwheel.tree.settings import TreeSettings
from cartwheel.workflows.distributed.reading import DistributedTable, read_distributed
from cartwheel.workflows.trees import TEST, Experiment, Labelled, encoded_training


@dataclass(frozen=True)
class DistributedTrainingFile:
    """A `TrainingFile` whose rows stay on the workers."""

    source: DistributedTable

    @property
    def table(self) -> Labelled:
        return self.source.sample

    @property
    def totals(self) -> pl.Series:
        return self.source.sample.target

    @property
    def notes(self) -> list[Note]:
        return self.source.notes

    @classmethod
    def read(
        cls,
        path: PathLike,
        options: ReadOptions,
        target: str | None,
        weights: str | None,
        drop: Sequence[str],
        keep: Sequence[str],
        exposure: str | None,
    ) -> "DistributedTrainingFile":
        return cls(read_distributed(path, options, target, weights, drop=drop, keep=keep, exposure=exposure))

    def experiment(
        self, settings: TreeSettings, test: PathLike | None, all_rows: bool, n_jobs: int | None
    ) -> Experiment:
        threads, source = Threads(n_jobs), self.source
        test_source = None if test is None else source.for_testing(test)
        with progress.stage("Reading", 0, 0):
            whole = encoded_training(source.parts, settings, threads, source.notation, source.plan.exposure)
        notes = source.later_notes()
        if test_source is not None or all_rows or not can_spare_rows(whole.row_count):
            experiment = Experiment.of(whole, settings)
        else:
            training, held_out = next(divisions(whole.without_weightless(), settings.random_state))
            experiment = Experiment.of(training, settings).holding_out(held_out)
        notes += wild_row_notes(whole, whole.blocks, experiment.fences)
        if test_source is not None:
            rows = whole.blocks_of(*test_source.parts)
            experiment, notes = replace(experiment, held_out=rows, wording=TEST), notes + test_source.later_notes()
        return replace(experiment, notes=notes)
