"""Reports, with the fairest scores that the rows at hand allow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from cartwheel.cluster.choosing.choice import Choice
from cartwheel.cluster.model import ClusterModel
from cartwheel.data.blocks import Rows, count_rows, in_blocks
from cartwheel.data.exposure import as_rates
from cartwheel.data.frames import frame_of
from cartwheel.data.sampling import rows_at, some_rows
from cartwheel.data.targets import target_name
from cartwheel.data.threads import Threads
from cartwheel.errors import CartwheelError
from cartwheel.evaluation.baselines import baselines_within
from cartwheel.evaluation.class_scores import class_totals_on
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.evaluation.scores import scores_on
from cartwheel.notes import Note
from cartwheel.render.plots.clusters import label_codes
from cartwheel.render.report.clusters import Findings, cluster_report
from cartwheel.render.report.page import Report
from cartwheel.render.report.trees import Evaluation, RowsOrigin, tree_report
from cartwheel.render.view.clusters import Profile
from cartwheel.render.words import counted
from cartwheel.tree.model import TreeModel
from cartwheel.tree.training import prepare_again
from cartwheel.workflows.clustering import ClusterResult, cross_table
from cartwheel.workflows.reading import Reading
from cartwheel.workflows.trees import Experiment, FitResult

if TYPE_CHECKING:
    from cartwheel.workflows.distributed.reading import Shown

_SAMPLE_ROWS = 20_000


def report_of_fit(result: FitResult, notes: Sequence[Note] = ()) -> Report:
    """A fit's report. Its plots show the held-out rows, or else the training rows (on a cluster, a sample)."""
    experiment, notes = result.experiment, [*notes, *result.notes]
    blocks = experiment.ordinary_training.blocks if experiment.held_out is None else experiment.held_out
    count = shown = count_rows(blocks)
    if experiment.training.rows is None and count > _SAMPLE_ROWS:
        shown = _SAMPLE_ROWS
        notes.append(Note(f"Apart from the scores, what is shown of rows is from a sample of {_SAMPLE_ROWS:,}."))
    rows = rows_at(blocks, some_rows(count, shown, np.random.default_rng(0)))
    origin: RowsOrigin = "training" if experiment.held_out is None else "held-out"
    return tree_report(
        result.model, Evaluation(result.scores, result.scored_on, rows, origin, result.class_totals), notes
    )


def report_on_rows(
    model: TreeModel,
    X: Any = None,
    y: Any = None,
    n_jobs: int | None = None,
    notes: Sequence[Note] = (),
    exposure: Any = None,
) -> Report:
    """A tree's report on these rows. If they are its training rows, the scores are cross-validated."""
    if X is not None and y is None and model.target in {*(frame_of(X).names or ())} - {*model.schema.names}:
        y = X[model.target]
    if X is None or y is None:
        return tree_report(
            model, notes=[*notes, Note("There are no scores, since no rows with their target were given.")]
        )
    if exposure is None and model.exposure in {*(frame_of(X).names or ())} - {*model.schema.names}:
        exposure = X[model.exposure]
    y, weight = as_rates(y, None, exposure)
    rows = model.rows_of(X, y, weight)
    size, origin = counted(len(rows.matrix), "row"), _origin_of(rows, model)
    if origin == "training":
        training = prepare_again(model, X, y, weight, Threads(n_jobs))
        again = replace(Experiment.of(training, model.settings), decision=model.decision).run(model.settings)
        if _are_alike(again.model, model):
            return tree_report(
                model, Evaluation(again.scores, again.scored_on, rows, origin, again.class_totals), notes
            )
        scored_on = f"the {size} that the tree was fitted on, so new rows will do worse"
    else:
        scored_on = f"the {size} given for this report, a fair test only if the tree was fitted on none of them"
    blocks, predictors = in_blocks(rows, Threads(n_jobs)), {"tree": model} | baselines_within(model)
    scores = {name: scores_on(model, (predictor, blocks)) for name, predictor in predictors.items()}
    totals = class_totals_on([(model, blocks)], len(model.classes)) if model.loss.predicts_classes else None
    return tree_report(model, Evaluation(scores, scored_on, rows, origin, totals), notes)


def _origin_of(rows: Rows, model: TreeModel) -> RowsOrigin:
    """Whether the rows are the training rows, judged by the count in every node, or of unknown origin."""
    return "training" if np.array_equal(NodeLosses.on(model, rows).counts, model.tree.nodes["count"]) else "given"


def _are_alike(first: TreeModel, second: TreeModel) -> bool:
    """Whether two trees part and fit their rows alike. They do not after pruning by hand, or a fit with weights."""
    ours, theirs = first.tree.nodes, second.tree.nodes
    return np.array_equal(ours["count"], theirs["count"]) and np.allclose(
        ours["cost"], theirs["cost"], 1e-6, 1e-9 * ours["cost"][0]
    )


def report_of_clusters(result: ClusterResult, reading: "Reading | Shown") -> Report:
    findings = Findings(reading.features, reading.target, result.choice, result.silhouette, result.cross_table)
    return cluster_report(result.profile, findings, [*reading.notes, *result.notes])


def cluster_report_on_rows(model: ClusterModel, X: Any, y: Any, choice: Choice | None, notes: Sequence[Note]) -> Report:
    """A clustering's report on these rows. `y` may hold known labels to compare with."""
    findings = Findings(X, y, choice)
    if X is None and y is not None:
        raise CartwheelError("Labels need their rows. Give X too.")
    clusters = None if X is None else model.predict(X)  # a table that does not suit the model is refused here
    if y is not None and clusters is not None:
        names, codes = label_codes(y, len(clusters))
        label = pl.Series(target_name(y) or "label", [*names, None])[codes]
        findings = findings._replace(cross_table=cross_table(label, clusters, model.n_clusters))
    return cluster_report(
        Profile(model), findings, [note for note in notes if not choice or note not in choice.typed_notes]
    )
