"""The report of a tree."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from cartwheel.data.blocks import Rows
from cartwheel.evaluation.class_scores import MOST_CLASSES_WITH_PROBABILITIES, ClassTotals
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.notes import Note
from cartwheel.render import plots
from cartwheel.render.plots.rankings import followed_class
from cartwheel.render.report.page import Picture, Report, Table, embedded_tree, picture
from cartwheel.render.text.scores import LABELS, brief_score, class_cells, score_text
from cartwheel.render.view.tree import TreeView
from cartwheel.render.words import capitalised, counted, listed, printable
from cartwheel.tree.model import TreeModel
from cartwheel.tree.sharing import recoded, shareable

Scores = Mapping[str, Mapping[str, float | None]]

_MOST_LEAVES, _MOST_TREE_BYTES = 2_000, 1_100_000
_MOST_CONDITIONS_IN_A_SENTENCE = 4
_BASELINES = {"mean": "always guessing the mean", "commonest class": "always guessing the commonest class"}
_MEASURES = {
    "accuracy": "It gets {} of the classes right",
    "rmse": "Its typical error (RMSE) is {}",
    "log_loss": "Its log loss, of which less is better, is {}",
    "deviance": "Its mean deviance, of which less is better, is {}",
}


# Rows are called held-out only where the caller knows that the fit never saw them.
RowsOrigin = Literal["training", "held-out", "given"]


class Evaluation(NamedTuple):
    scores: Scores  # of "tree", then of each baseline
    scored_on: str
    rows: Rows  # encoded, for the plots and the nodes' errors
    origin: RowsOrigin
    class_totals: ClassTotals | None = None  # of the scored rows


def tree_report(model: TreeModel, evaluation: Evaluation | None = None, notes: Sequence[Note] = ()) -> Report:
    view, origin = TreeView(model), evaluation.origin if evaluation else "training"
    held_out = NodeLosses.on(model, evaluation.rows) if evaluation and origin != "training" else None
    summary, headlines, tables = [_what_it_does(view), _notable_groups(view)], {}, []
    if evaluation and evaluation.scores:
        summary.insert(1, _how_well(evaluation.scores, evaluation.scored_on))
        ours = evaluation.scores["tree"]
        headlines = {capitalised(LABELS[key]): brief_score(key, ours[key]) for key in list(ours)[:2]}
        tables = [Table("Scores", f"On {evaluation.scored_on}.", *score_cells(evaluation.scores), stresses_first=True)]
        if evaluation.class_totals is not None:
            headings, *cells = class_cells(model, evaluation.class_totals)
            tables.append(Table("Found and missed", "On the same rows.", list(map(capitalised, headings)), cells))
    headlines |= {"Leaves": f"{len(model.tree.leaves):,}", "Training rows": f"{view.counts[0]:,}"}
    return Report(
        f"{model.settings.kind} tree",
        f"What predicts {printable(model.target)}",
        [paragraph for paragraph in summary if paragraph],
        headlines,
        tables,
        list(_pictures(model, evaluation)),
        notes,
        embedded_tree(view, held_out, _MOST_LEAVES, _MOST_TREE_BYTES, origin),
    )


def score_cells(scores: Scores) -> tuple[list[str], list[list[str]]]:
    """The headings of a table of scores, and one row of cells for each model."""
    keys = list(next(iter(scores.values())))
    rows = [[capitalised(name), *(score_text(key, figures[key]) for key in keys)] for name, figures in scores.items()]
    return ["Model", *(capitalised(LABELS[key]) for key in keys)], rows


def _what_it_does(view: TreeView) -> str:
    model, target = view.model, printable(view.model.target)
    how = {"model": "a linear equation", "regression": "the mean", "classification": "the commonest class"}
    if model.loss.link != "identity":
        how |= {"model": "a product of multipliers", "logistic": "a logistic equation"}
    if model.decision is not None and model.decision.threshold is not None:
        how["classification"] = "the shares of its classes"
    predicts = f"predicts {target} by {how[model.settings.kind]}"
    if len(model.tree) == 1:
        return f"This tree has no split: it {predicts} for all {counted(view.counts[0], 'row')}."
    shares = model.importances
    leading = [index for index in np.argsort(-shares, kind="stable")[:3].tolist() if shares[index] >= 0.005]
    names = [f"{printable(model.schema[index].name)} ({shares[index]:.0%})" for index in leading]
    text = f"This tree sorts {view.counts[0]:,} rows into {len(model.tree.leaves):,} groups, and {predicts} in each."
    if len(model.schema) > 1 and names:
        text += f" Most of what it explains comes from {listed(names)}."
    return text


def _how_well(scores: Scores, scored_on: str) -> str:
    ours = scores["tree"]
    key = next(key for key in ours if key in _MEASURES)
    figure = ours[key] or 0.0
    text = _MEASURES[key].format(brief_score(key, figure))
    others = {_BASELINES.get(name, name): found[key] or 0.0 for name, found in scores.items() if name != "tree"}
    text += f", against {listed([f'{brief_score(key, value)} for {name}' for name, value in others.items()])}."
    text += f" That is on {scored_on}."
    if rivals := [
        name for name, value in others.items() if (value >= figure if key == "accuracy" else value <= figure)
    ]:
        text += f" So the tree does no better than {rivals[0]}."
    return text


def _notable_groups(view: TreeView) -> str:
    tree = view.model.tree
    if view.model.loss.predicts_classes:
        notable = {"largest": tree.leaves[tree.nodes["count"][tree.leaves].argmax()]}
    else:
        means = tree.values[tree.leaves, 0]
        notable = {"highest": tree.leaves[means.argmax()], "lowest": tree.leaves[means.argmin()]}
    sentences = []
    for (name, leaf), path in zip(notable.items(), view.paths(list(notable.values())), strict=True):
        if 0 < len(path) <= _MOST_CONDITIONS_IN_A_SENTENCE:
            rule = " and ".join(part.clause(4) for part in path)
            verb = "is" if view.model.loss.predicts_classes else "averages"
            verb += " mostly" * (view.model.loss.link == "logit")
            sentences.append(
                f"The {name} group, {counted(view.counts[leaf], 'row')} with {rule}, {verb} {view.outcome(leaf)}."
            )
    return " ".join(sentences)


def _pictures(model: TreeModel, evaluation: Evaluation | None) -> Iterator[Picture]:
    has_choice = len(model.schema) > 1 and len(model.tree) > 1
    if evaluation:
        shared, name = shareable(model), f"{evaluation.origin} rows"  # so that no axis names a private level
        model, rows = shared, recoded(evaluation.rows, model.schema, shared.schema)
        used = len(model.tree.used_features) * (model.exposure is None)  # single rows' rates would show nothing
        if used > 1 and len(model.tree) > 1:
            yield from picture(f"The tree's fit, over the {name}.", plots.plot_partition, model, rows)
        elif used:
            yield from picture(f"The tree's fit, over the {name}.", plots.plot_fit, model, rows)
        if model.loss.link != "log":  # single counts and claims are mostly noise
            yield from picture(f"Predictions for the {name}, against the truth.", plots.plot_predictions, model, rows)
        if not model.loss.is_least_squares:
            yield from _ranking_pictures(model, rows, name)
    if has_choice:
        yield from picture("The columns by importance, in training.", plots.plot_importances, model)
    if len(model.path.leaves) > 1:
        yield from picture("The pruning curve of the tree as it was grown.", plots.plot_pruning, model)


def _ranking_pictures(model: TreeModel, rows: Rows, name: str) -> Iterator[Picture]:
    assert rows.target is not None
    if len(model.classes) > MOST_CLASSES_WITH_PROBABILITIES:
        return
    if (rows.target == followed_class(model) if model.loss.predicts_classes else rows.target).any():
        yield from picture(f"How well the tree ranks the {name}.", plots.plot_gains, model, rows)
    yield from picture(f"Whether its predictions come true among the {name}.", plots.plot_calibration, model, rows)
