"""Reports, with the fairest scores that the rows at hand allow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cartwheel.cluster.choosing.choice import Choice
from cartwheel.cluster.model import ClusterModel
from cartwheel.data.blocks import Rows, count_rows
from cartwheel.data.frames import frame_of
from cartwheel.data.sampling import rows_at, some_rows
from cartwheel.data.targets import target_name
from cartwheel.errors import CartwheelError
from cartwheel.render.plots.clusters import label_codes
from cartwheel.render.report.clusters import Findings, cluster_report
from cartwheel.render.report.page import Report
from cartwheel.render.report.trees import Evidence, tree_report
from cartwheel.render.view.clusters import Profile
from cartwheel.render.words import counted
from cartwheel.tree.judging import Judgement
from cartwheel.tree.model import TreeModel
from cartwheel.workflows.clustering import ClusterResult, cross_table
from cartwheel.workflows.reading import Reading
from cartwheel.workflows.scoring import class_scores, regression_scores
from cartwheel.workflows.trees import FitResult, Labelled, experiment_on

if TYPE_CHECKING:
    from cartwheel.workflows.distributed.reading import Shown

_SAMPLE_ROWS = 20_000


def report_of_fit(result: FitResult, notes: Sequence[str] = ()) -> Report:
    """Its pictures show the held-out rows, or else the training rows: a sample of them, if they lie on a cluster."""
    model, experiment = result.model, result.experiment
    if (table := experiment.shown) is None:
        blocks = experiment.training.blocks if experiment.held_out is None else experiment.held_out
        rows = rows_at(blocks, some_rows(count := count_rows(blocks), _SAMPLE_ROWS, np.random.default_rng(0)))
        assert rows.target is not None
        rows = rows if model.classes is None else rows.take(rows.target >= 0)
        table = _as_table(model, rows)._replace(weight=rows.weight)
        if count > _SAMPLE_ROWS:
            notes = [*notes, f"Apart from the scores, what is shown of rows is from a sample of {_SAMPLE_ROWS:,}."]
    return tree_report(model, Evidence(result.scores, result.scored_on, table, experiment.held_out is not None), notes)


def report_on_rows(model: TreeModel, X: Any = None, y: Any = None, n_jobs: int | None = None) -> Report:
    """Given its own training rows, a tree is scored by cross-validation, since scores on them would flatter it."""
    if X is not None and y is None and model.target in {*(frame_of(X).names or ())} - {*model.schema.names}:
        y = X[model.target]
    if X is None or y is None:
        return tree_report(model, notes=["There are no scores, since no rows with their target were given."])
    rows = model.rows_of(X, y)
    assert rows.target is not None
    size = counted(len(rows.target), "row")
    are_new = not np.array_equal(Judgement.on(model, rows).counts, model.tree.nodes["count"])
    if not are_new:
        settings = replace(model.settings, categorical_features=None)
        again = experiment_on(_as_table(model, rows), settings, all_rows=True, n_jobs=n_jobs).run(settings)
        if _are_alike(again.model, model):
            return tree_report(model, Evidence(again.scores, again.scored_on, (X, y, None), False))

    if model.classes is None:
        predictions = {"tree": model.predict(X, n_jobs)}
        if model.tree.terms is not None and len(model.tree) > 1:
            predictions["one linear equation"] = model.pruned_to(1).predict(X, n_jobs)
        predictions["mean"] = np.full(len(rows.target), model.tree.values[0, 0])
    else:
        classes = model.node_classes[model.apply(X, n_jobs)]
        predictions = {"tree": classes, "commonest class": np.full(len(classes), model.node_classes[0])}
    measure = regression_scores if model.classes is None else class_scores
    scores = {name: measure(rows.target, values) for name, values in predictions.items()}
    if are_new:
        scored_on = f"the {size} given for this report, a fair test if the tree was not fitted on them"
    else:
        scored_on = f"the {size} that the tree was fitted on, so new rows will do worse"
    return tree_report(model, Evidence(scores, scored_on, (X, y, None), are_new))


def _as_table(model: TreeModel, rows: Rows) -> Labelled:
    """Encoded rows as a table that gives the same tree. Booleans may stay numbers."""
    assert rows.target is not None
    columns = []
    for column, values in zip(model.schema.columns, rows.matrix.T, strict=True):
        series = pl.Series(values, nan_to_null=True)
        if column.kind == "text":
            series = pl.Series([*column.levels, "(unseen)"], dtype=pl.String).gather(series.cast(pl.Int64))
        elif column.kind in ("date", "datetime"):
            series = series.cast(pl.Date) if column.kind == "date" else (series * 1e6).round().cast(pl.Datetime("us"))
        columns.append(series.alias(column.name))
    if model.classes is None:
        return Labelled(pl.DataFrame(columns), pl.Series(model.target, rows.target))
    return Labelled(pl.DataFrame(columns), pl.Series(model.target, model.classes.tolist())[rows.target.astype(int)])


def _are_alike(first: TreeModel, second: TreeModel) -> bool:
    """Not so after pruning by hand, or after a fit with weights."""
    ours, theirs = first.tree.nodes, second.tree.nodes
    return np.array_equal(ours["count"], theirs["count"]) and np.allclose(
        ours["cost"], theirs["cost"], 1e-6, 1e-9 * ours["cost"][0]
    )


def report_of_clusters(result: ClusterResult, reading: "Reading | Shown") -> Report:
    findings = Findings(reading.features, reading.target, result.choice, result.silhouette, result.cross_table)
    return cluster_report(result.profile, findings, [*reading.notes, *result.notes])


def cluster_report_on_rows(model: ClusterModel, X: Any, y: Any, choice: Choice | None, notes: Sequence[str]) -> Report:
    """`y` holds known labels, to compare the clusters with."""
    findings = Findings(X, y, choice)
    if X is None and y is not None:
        raise CartwheelError("Labels need their rows. Give X too.")
    clusters = None if X is None else model.predict(X)  # a table that does not suit the model is refused here
    if y is not None and clusters is not None:
        names, codes = label_codes(y, len(clusters))
        label = pl.Series(target_name(y) or "label", [*names, None])[codes]
        findings = findings._replace(cross_table=cross_table(label, clusters, model.n_clusters))
    return cluster_report(Profile(model), findings, [note for note in notes if not choice or note not in choice.notes])
