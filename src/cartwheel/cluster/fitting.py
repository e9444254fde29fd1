"""From a user's table to a clustering, to a choice of k, or to silhouettes."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Floats
from cartwheel.cluster.choosing.choice import Choice, ChoiceParams, choose_for_rows
from cartwheel.cluster.distances import silhouettes
from cartwheel.cluster.embedding import embed
from cartwheel.cluster.kmeans import k_means
from cartwheel.cluster.levels import select_levels
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.points import refuse_overflow, split_rows
from cartwheel.cluster.profiles import TrainingSample
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.cluster.space import learn_space
from cartwheel.data.blocks import Rows, in_blocks
from cartwheel.data.distributed import is_distributed
from cartwheel.data.encoding import learn
from cartwheel.data.schema import Schema
from cartwheel.data.targets import group_numbers, row_weights
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.notes import Note
from cartwheel.tree.training import refuse_weights

if TYPE_CHECKING:
    from cartwheel.cluster.distributed import DistributedRows


class ClusterFit(NamedTuple):
    model: ClusterModel
    labels: Any  # lazy, for a table on Dask
    choice: Choice | None  # where k was chosen by `choose`
    notes: tuple[Note, ...]
    shortfall: str  # why there are fewer clusters than were asked for, if there are


def fit_clusters(X: Any, settings: ClusterSettings, sample_weight: Any = None, n_jobs: int | None = None) -> ClusterFit:
    """Cluster a table. Rows of weight zero take no part in the fit, and are labelled afterwards."""
    if is_distributed(X):
        from cartwheel.cluster.distributed import DistributedRows

        fit = fit_distributed_clusters(DistributedRows.of(X, sample_weight, settings), settings, n_jobs)
        return fit._replace(labels=fit.model.predict(X))
    threads = Threads(n_jobs)
    schema, every_row, rows = encoded(X, sample_weight, settings.categorical_features, threads)
    _refuse_few_rows(len(rows.matrix), settings, rows is not every_row)
    if settings.kernel == "linear":
        fit = _fit_centres(schema, rows, settings, threads)
    else:
        from cartwheel.cluster.kernel.fitting import fit_kernel  # SciPy is slow to import

        model, labels, choice, notes = fit_kernel(schema, every_row, rows, settings, threads)
        fit = ClusterFit(model, labels, choice, notes, "")
    if rows is not every_row:
        labels, left_out = np.empty(len(every_row.matrix), np.int32), every_row.weight == 0
        labels[~left_out] = fit.labels
        labels[left_out] = fit.model.labels_at(fit.model.space.coordinates(every_row.matrix[left_out]))
        fit = fit._replace(labels=labels)
    return _finished(fit, settings)


def fit_distributed_clusters(rows: "DistributedRows", settings: ClusterSettings, n_jobs: int | None) -> ClusterFit:
    """`fit_clusters` for rows on Dask. The result's `labels` is None."""
    _refuse_few_rows(rows.row_count, settings, rows.some_left_out)
    threads = Threads(n_jobs)
    model, choice, notes = rows.fit(settings, threads)
    return _finished(ClusterFit(model, None, choice, notes, ""), settings)


def _refuse_few_rows(row_count: int, settings: ClusterSettings, some_left_out: bool) -> None:
    if (settings.count or 1) > row_count:
        raise CartwheelError(
            f"There are fewer rows than clusters: n_samples={row_count}, n_clusters={settings.count}."
            + " Rows of weight zero do not count." * some_left_out
        )


def _finished(fit: ClusterFit, settings: ClusterSettings) -> ClusterFit:
    """The fit with no starting centres in its settings, and with its `shortfall`."""
    model, found = fit.model, fit.model.n_clusters
    if not isinstance(settings.init, str):  # starting centres are often training rows, so the final ones replace them
        kept = replace(settings, init=model.centres_in_units, n_clusters=found)
        fit = fit._replace(model=replace(model, settings=kept))
    if found < (settings.count or 0):
        exist = (
            "1 distinct row exists, so there is 1 cluster"
            if found == 1
            else f"{found} distinct rows exist, so there are {found} clusters"
        )
        fit = fit._replace(shortfall=f"Only {exist}, not {settings.count}.")
    return fit


def choose_for_table(
    X: Any, params: ChoiceParams, settings: ClusterSettings, sample_weight: Any = None, n_jobs: int | None = None
) -> Choice:
    threads = Threads(n_jobs)
    if is_distributed(X):
        from cartwheel.cluster.distributed import DistributedRows

        return DistributedRows.of(X, sample_weight, settings).choice(params, settings, threads)
    schema, _, rows = encoded(X, sample_weight, settings.categorical_features, threads)
    space = learn_space(schema, in_blocks(rows, threads), settings.scale)
    return choose_for_rows(schema, space, rows, params, settings.random_state, threads)


def silhouettes_of_table(X: Any, labels: Any, scale: bool, n_jobs: int | None) -> Floats:
    threads = Threads(n_jobs)
    schema, rows, _ = encoded(X, None, None, threads)
    codes = group_numbers(labels, len(rows.matrix), "labels")
    if not 1 < codes.max() + 1 < len(codes):
        raise CartwheelError(
            f"A silhouette needs at least 2 clusters and fewer clusters than rows, but the {len(codes):,} rows "
            f"have {codes.max() + 1:,} label{'s' * bool(codes.max())}."
        )
    points = learn_space(schema, in_blocks(rows, threads), scale).coordinates(rows.matrix)
    refuse_overflow(np.einsum("ij,ij->", points, points, dtype=float))
    return silhouettes(points, codes, threads)


def encoded(X: Any, sample_weight: Any, categorical_features: Any, threads: Threads) -> tuple[Schema, Rows, Rows]:
    """The schema with the levels that get indicators, all the encoded rows, and those whose weight is above 0."""
    schema, matrix = learn(X, categorical_features, n_jobs=threads.count)
    every_row = Rows(matrix, None, weight := row_weights(sample_weight, len(matrix)))
    if weight is not None:
        refuse_weights(weight.max())

    def weighted(rows: Rows) -> Rows:
        return rows if weight is None or weight.all() else rows.take(weight > 0)

    rows = weighted(every_row)
    if not schema.level_counts.any():
        return schema, every_row, rows
    recoding = select_levels(schema, in_blocks(rows, threads))
    every_row = recoding.apply(every_row)
    return recoding.schema, every_row, weighted(every_row) if recoding.new_codes else rows


def _fit_centres(schema: Schema, rows: Rows, settings: ClusterSettings, threads: Threads) -> ClusterFit:
    n_clusters, choice, rng = settings.count, None, np.random.default_rng(settings.random_state)
    if n_clusters is None:
        with progress.stage("Choosing k", 0, 0.8):
            space = learn_space(schema, in_blocks(rows, threads), settings.scale)
            choice = choose_for_rows(schema, space, rows, ChoiceParams(settings.k_max), settings.random_state, threads)
        n_clusters = choice.k
    with progress.stage("Clustering", 0.8 if choice else 0, 1):
        space, data = embed(schema, split_rows(rows, n_clusters, threads), settings.scale)
        found = k_means(data, n_clusters, settings.in_space(space), rng, threads)
    labels = found.labels()
    specimens = TrainingSample.of(rows, labels, found.sizes, rng)
    model = ClusterModel(schema, space, settings, found.centres, found.sizes, found.weights, found.history, specimens)
    return ClusterFit(model, labels, choice, choice.typed_notes if choice else (), "")
