"""Segment a table on workers."""

from dataclasses import replace

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.cluster.distributed import DistributedRows
from cartwheel.cluster.fitting import fit_distributed_clusters
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.files.partitions.file_partition import FilePartition
from cartwheel.workflows.clustering import SILHOUETTE_ROWS, ClusterResult, described, tallied_table, tally
from cartwheel.workflows.distributed.reading import DistributedTable, Plan, load, on_partitions


def cluster_distributed(table: DistributedTable, settings: ClusterSettings, n_jobs: int | None) -> ClusterResult:
    with progress.stage("Reading", 0, 0.1):
        rows = DistributedRows.of(table.parts[0], None, settings)
    with progress.stage("Clustering", 0.1, 0.9):
        fit = fit_distributed_clusters(rows, settings, n_jobs)
    model, crossed = fit.model, None
    if table.plan.target is not None:
        tallies = [
            own
            for own in on_partitions(_tally, table.partitions, table.plan, model.for_workers()).results()
            if len(own)
        ]
        crossed = tallied_table(table.plan.target, pl.concat(tallies, how="vertical_relaxed"), model.n_clusters)
    sample = rows.sample(SILHOUETTE_ROWS, np.random.default_rng(settings.random_state))
    sample = sample._replace(target=model.labels_of(sample.matrix, n_jobs).astype(np.float64))
    result = described(fit, sample, rows.row_count, crossed, table.notation, n_jobs)
    return replace(result, notes=[*table.later_notes(), *result.notes])


def _tally(partition: FilePartition, plan: Plan, model: ClusterModel) -> pl.DataFrame:
    features, label, *_ = load(partition, plan)
    return tally(label, model.predict(features, 1)) if label is not None and len(label) else pl.DataFrame()
