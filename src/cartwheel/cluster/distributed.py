"""Clustering a table on Dask. k-means sees every row; the choice of k and kernels work on a sample."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.cluster.choosing.choice import Choice, ChoiceParams, choose_for_blocks
from cartwheel.cluster.embedding import embed
from cartwheel.cluster.kmeans import k_means
from cartwheel.cluster.levels import select_levels
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.profiles import Profiles, TrainingSample
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import learn_space
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.distributed.learning import learn_distributed
from cartwheel.data.distributed.selecting import without_weightless
from cartwheel.data.sampling import joined, rows_at, some_rows
from cartwheel.data.schema import Schema
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.notes import Note
from cartwheel.tree.training import refuse_weights

Fitted = tuple[ClusterModel, Choice | None, tuple[Note, ...]]

_NYSTROM_ROWS = 50_000


class DistributedRows(NamedTuple):
    """The encoded rows whose weight is above 0."""

    schema: Schema
    blocks: Blocks[Rows]
    row_count: int
    some_left_out: bool

    @classmethod
    def of(cls, X: Any, sample_weight: Any, settings: ClusterSettings) -> "DistributedRows":
        if settings.kernel == "precomputed":
            raise CartwheelError("A precomputed kernel must be a matrix in memory, not one on Dask.")
        schema, blocks, total, *_ = learn_distributed(X, None, sample_weight, settings.categorical_features)
        count = total
        if sample_weight is not None:
            refuse_weights(blocks.reduce(_heaviest, merge=max))
            blocks, count = without_weightless(blocks)
        recoding = select_levels(schema, blocks)
        return cls(recoding.schema, blocks.map(recoding.apply) if recoding.new_codes else blocks, count, count < total)

    def sample(self, size: int, rng: np.random.Generator) -> Rows:
        return rows_at(self.blocks, some_rows(self.row_count, size, rng))

    def choice(self, params: ChoiceParams, settings: ClusterSettings, threads: Threads) -> Choice:
        space = learn_space(self.schema, self.blocks, settings.scale)
        return choose_for_blocks(
            self.schema, space, self.blocks, self.row_count, params, settings.random_state, threads
        )

    def fit(self, settings: ClusterSettings, threads: Threads) -> Fitted:
        method = _fit_centres if settings.kernel == "linear" else _fit_sample
        return method(self, settings, np.random.default_rng(settings.random_state), threads)


def _fit_centres(
    rows: DistributedRows, settings: ClusterSettings, rng: np.random.Generator, threads: Threads
) -> Fitted:
    n_clusters, choice = settings.count, None
    if n_clusters is None:
        with progress.stage("Choosing k", 0, 0.3):
            n_clusters = (choice := rows.choice(ChoiceParams(settings.k_max), settings, threads)).k
    with progress.stage("Clustering", 0.3 if choice else 0, 1):
        space, data = embed(rows.schema, rows.blocks, settings.scale)
        found = k_means(data, n_clusters, settings.in_space(space), rng, threads)
    undescribed = Profiles.none(len(space), len(found.centres))
    model = ClusterModel(
        rows.schema, space, settings, found.centres, found.sizes, found.weights, found.history, undescribed
    )
    del data, found  # frees the workers' memory
    return replace(model, description=_training_sample(rows, model, rng)), choice, choice.typed_notes if choice else ()


def _fit_sample(rows: DistributedRows, settings: ClusterSettings, rng: np.random.Generator, threads: Threads) -> Fitted:
    from cartwheel.cluster.kernel.fitting import EXACT_ROWS, fit_kernel  # SciPy is slow to import

    sample = rows.sample(EXACT_ROWS if settings.kernel == "neighbors" else _NYSTROM_ROWS, rng)
    model, _, choice, notes = fit_kernel(rows.schema, sample, sample, settings, threads)
    if len(sample.matrix) < rows.row_count:
        stated = f"a random sample of {len(sample.matrix):,} of the {rows.row_count:,} rows"
        notes = (Note(f"Kernel k-means was fitted on {stated}. The sizes and the inertia are the sample's."), *notes)
    return model, choice, notes


def _training_sample(rows: DistributedRows, model: ClusterModel, rng: np.random.Generator) -> TrainingSample:
    """`TrainingSample.of`, for rows on Dask."""
    size = min(rows.row_count, TrainingSample.size_for(len(rows.schema)))
    sample = _labelled(rows.sample(size, rng), model)
    chances, small = TrainingSample.chances(model.sizes, size)
    if small.any():
        assert sample.target is not None
        extra = rows.blocks.reduce(_drawn_by_cluster, model, chances * small, int(rng.integers(2**63)))
        sample = joined([sample.take(~small[sample.target.astype(np.intp)]), *extra])
    assert sample.target is not None
    weight = 1 if sample.weight is None else sample.weight / sample.weight.max()
    return TrainingSample(sample._replace(weight=weight / chances[sample.target.astype(np.intp)]))


def _labelled(rows: Rows, model: ClusterModel) -> Rows:
    return rows._replace(target=model.labels_of(rows.matrix, 1).astype(np.float64))


def _drawn_by_cluster(rows: Rows, model: ClusterModel, chances: Floats, seed: int) -> list[Rows]:
    rows = _labelled(rows, model)
    assert rows.target is not None
    draws = np.random.default_rng([seed, rows.first]).random(len(rows.matrix))
    return [rows.take(draws < chances[rows.target.astype(np.intp)])]


def _heaviest(rows: Rows) -> float:
    return 1.0 if rows.weight is None else float(rows.weight.max())
