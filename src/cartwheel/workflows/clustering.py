"""Segment a table: choose k if need be, cluster, describe the clusters, and compare them with known labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cartwheel import progress
from cartwheel.arrays import Floats, Integers
from cartwheel.cluster.choosing.choice import Choice
from cartwheel.cluster.choosing.evidence import adjusted_rand
from cartwheel.cluster.distances import silhouettes
from cartwheel.cluster.fitting import ClusterFit, fit_clusters
from cartwheel.cluster.levels import FEW_LEVELS, LEAST_LEVEL_ROWS
from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.settings import ClusterSettings
from cartwheel.data.blocks import Rows
from cartwheel.data.columns import level_name, unnamed
from cartwheel.data.encoding import encode
from cartwheel.data.sampling import some_rows
from cartwheel.data.schema import NO_NOTATION, Notation
from cartwheel.data.threads import Threads
from cartwheel.files.reading.names import quoted_list
from cartwheel.notes import Note, Remedy
from cartwheel.render.view.clusters import Profile, level_notes
from cartwheel.render.words import aligned, printable

SILHOUETTE_ROWS = 10_000
MOST_LABELS = 20  # shown in a cross-tabulation
_OTHERS, _MISSING = "(others)", "(missing)"


@dataclass(frozen=True)
class CrossTable:
    """Rows counted by label and cluster."""

    column: str
    labels: list[str]
    counts: Integers  # (n_labels, n_clusters)
    adjusted_rand: float | None  # over the rows that have a label

    def text(self) -> str:
        rows = [[printable(self.column), *map(str, range(self.counts.shape[1]))]]
        for label, line in zip(self.labels, self.counts.tolist(), strict=True):
            rows.append([printable(label), *(f"{count:,}" for count in line)])
        lines = [f"Rows by {printable(self.column)} and cluster:", aligned(rows)]
        if self.adjusted_rand is not None:
            lines.append(f"Adjusted Rand index: {self.adjusted_rand:.3f} (1 is the same grouping, 0 is chance)")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"counts": self.counts.tolist()}


@dataclass(frozen=True)
class ClusterResult:
    model: ClusterModel
    labels: Integers  # (n_rows,), or None for a table on Dask
    row_count: int
    profile: Profile
    choice: Choice | None  # its own notes are not repeated in `notes`
    silhouette: float | None  # None with one cluster, or with a kernel, whose clusters need not be round
    cross_table: CrossTable | None
    notes: list[Note]

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        return {
            "kind": model.settings.kind,
            "kernel": model.settings.kernel,
            "k": model.n_clusters,
            "rows": self.row_count,
            "columns": list(model.schema.names),
            "scaled": bool(model.settings.scale),
            "inertia": model.inertia,
            "silhouette": self.silhouette,
            "clusters": self.profile.to_dicts(),
            "choice": self.choice and self.choice.to_dict(),
            "label": self.cross_table and self.cross_table.to_dict(),
            "notes": list(map(str, self.notes)),
        }


def cluster_table(
    features: pl.DataFrame,
    settings: ClusterSettings,
    label: pl.Series | None = None,
    weight: Floats | None = None,
    n_jobs: int | None = None,
    notation: Notation = NO_NOTATION,
) -> ClusterResult:
    """Cluster a table in memory. `notation` is that of the file that it was read from."""
    with progress.stage("Clustering", 0, 0.9):
        fit = fit_clusters(features, settings, weight, n_jobs)
    indices = np.arange(len(fit.labels)) if weight is None else np.flatnonzero(weight)
    chosen = indices[some_rows(len(indices), SILHOUETTE_ROWS, np.random.default_rng(settings.random_state))]
    matrix = encode(features[chosen], fit.model.schema)
    sample = Rows(matrix, fit.labels[chosen], None if weight is None else weight[chosen])
    table = None if label is None else cross_table(label, fit.labels, fit.model.n_clusters)
    return described(fit, sample, len(fit.labels), table, notation, n_jobs)


def described(
    fit: ClusterFit, sample: Rows, row_count: int, table: CrossTable | None, notation: Notation, n_jobs: int | None
) -> ClusterResult:
    """Add the profile, the silhouette and notes to a fit. `sample` has random rows, with their clusters as target."""
    model = replace(fit.model, schema=replace(fit.model.schema, notation=notation))
    notes = _preparation_notes(model) + [Note(fit.shortfall)] * bool(fit.shortfall)
    notes += [note for note in fit.notes if not fit.choice or note not in fit.choice.typed_notes]
    silhouette = None
    if model.kernel is None:
        used, labels = np.unique(np.asarray(sample.target), return_inverse=True)
        if len(used) > 1:
            threads = Threads(n_jobs)
            with progress.stage("Measuring the silhouette", 1, 1):
                widths = silhouettes(model.space.coordinates(sample.matrix), labels, threads)
            silhouette = float(np.average(widths, weights=sample.weight))
            if len(labels) < model.sizes.sum():
                notes.append(Note(f"The silhouette is that of a random {len(labels):,} rows."))
    return ClusterResult(model, fit.labels, row_count, Profile(model), fit.choice, silhouette, table, notes)


def tally(label: pl.Series, clusters: Integers) -> pl.DataFrame:
    """A DataFrame with the number of rows of each pair of a label and a cluster."""
    return pl.DataFrame({"label": unnamed(label), "cluster": clusters}).group_by("label", "cluster").len()


def cross_table(label: pl.Series, clusters: Integers, n_clusters: int) -> CrossTable:
    return tallied_table(label.name, tally(label, clusters), n_clusters)


def tallied_table(name: str, pairs: pl.DataFrame, n_clusters: int) -> CrossTable:
    """The table of the counts in `pairs`, from `tally`.

    The commonest labels get a row each. Among many labels, one of a few rows may name a person, and gets none.
    """
    label, clusters, repeats = pairs["label"], pairs["cluster"].to_numpy(), pairs["len"].to_numpy()
    known = label.is_not_null().to_numpy()
    present = label.drop_nulls()
    codes = present.rank("dense").to_numpy().astype(np.intp) - 1
    values = present.unique().sort()
    totals = np.bincount(codes, repeats[known])
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_LABELS])
    if len(values) > FEW_LEVELS:
        shown = shown[totals[shown] >= LEAST_LEVEL_ROWS]
    row_of = np.full(len(values), len(shown))
    row_of[shown] = np.arange(len(shown))
    rows = np.full(len(label), len(shown) + 1)
    rows[known] = row_of[codes]
    counts = (
        np.bincount(rows * n_clusters + clusters, repeats, (len(shown) + 2) * n_clusters)
        .astype(int)
        .reshape(-1, n_clusters)
    )
    names = [*map(level_name, values.gather(shown)), _OTHERS, _MISSING]
    filled = np.flatnonzero(counts.any(axis=1))
    agreement = adjusted_rand(codes, clusters[known], repeats[known]) if len(codes) else None
    return CrossTable(name, [names[row] for row in filled], counts[filled], agreement)


def _preparation_notes(model: ClusterModel) -> list[Note]:
    columns, notes = [column for column in model.schema.columns if column.used], []
    if model.settings.scale and any(column.kind != "text" for column in columns):
        notes.append(
            Note("Standardised the columns, so that each counts alike.", Remedy("no-scale", "uses them as they are"))
        )
    if texts := [column.name for column in columns if column.kind == "text"]:
        notes.append(
            Note(f"Text counts as one indicator a level: {quoted_list(texts)}.", Remedy("drop", "leaves a column out"))
        )
    notes += level_notes(model.schema)
    if gapped := [column.name for column in columns if column.has_missing]:
        notes.append(Note(f"Missing values count as the column's mean in {quoted_list(gapped)}."))
    return notes
