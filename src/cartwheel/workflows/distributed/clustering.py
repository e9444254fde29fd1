"""Segment a table on workers."""

from dataclasses import replace

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.cluster.distributed import DistributedRows
from cartwheel.cluster.fitting import fit_distributed_clusters
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.files.pieces.piece import Piece
from cartwheel.workflows.clustering import SILHOUETTE_ROWS, ClusterResult, cross_table, described
from cartwheel.workflows.distributed.reading import DistributedTable, Plan, load, on_pieces


def cluster_distributed(table: DistributedTable, settings: ClusterSettings, n_jobs: int | None) -> ClusterResult:
    with progress.stage("Reading", 0, 0.1):
        rows = DistributedRows.of(table.parts[0], None, settings)
    with progress.stage("Clustering", 0.1, 0.9):
        fit = fit_distributed_clusters(rows, settings, n_jobs)
    model, crossed = fit.model, None
    if table.plan.target is not None:
        tallies = [tally for tally in on_pieces(_tally, table.pieces, table.plan, model).results() if len(tally)]
        label, clusters, counts = pl.concat(tallies, how="vertical_relaxed")
        crossed = cross_table(label.alias(table.plan.target), clusters.to_numpy(), model.n_clusters, counts.to_numpy())
    sample = rows.sample(SILHOUETTE_ROWS, np.random.default_rng(settings.random_state))
    sample = sample._replace(target=model.labels_of(sample.matrix, n_jobs).astype(np.float64))
    result = described(fit, sample, rows.row_count, crossed, table.notation, n_jobs)
    return replace(result, notes=[*table.later_notes(), *result.notes])


def _tally(piece: Piece, plan: Plan, model: ClusterModel) -> pl.DataFrame:
    """The number of rows with each label in each cluster."""
    features, label, *_ = load(piece, plan)
    if not len(features):
        return pl.DataFrame()
    return pl.DataFrame({"label": label, "cluster": model.predict(features, 1)}).group_by("label", "cluster").len()
