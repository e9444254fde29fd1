"""A tree as the page asks for it: grown once, then pruned and shown any number of ways."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cartwheel import progress
from cartwheel.arrays import Integers, Mask
from cartwheel.evaluation.holding_out import held_out_rows
from cartwheel.evaluation.node_errors import training_scores
from cartwheel.evaluation.scores import Scores
from cartwheel.explorer.data_panel import LoadedTable, TableChoice
from cartwheel.explorer.forms import FieldError, Form, blaming, note_texts
from cartwheel.explorer.rows import tried_row
from cartwheel.explorer.scripts import tree_script
from cartwheel.render.charts.scales import MOST_DOTS, Chart
from cartwheel.render.charts.trees import curve_chart, partition_chart, prediction_chart, pruning_chart
from cartwheel.render.geometry.rulers import shuffled_rows
from cartwheel.render.report.tree_data import error_text, tree_data
from cartwheel.render.text.scores import brief_score
from cartwheel.render.view.tree import TreeView
from cartwheel.tree.model import TreeModel
from cartwheel.tree.routing import leaves_of
from cartwheel.tree.settings import TreeSettings, textbook_parameters
from cartwheel.workflows.pruning import Pruned, Pruner
from cartwheel.workflows.suiting import default_kind
from cartwheel.workflows.trees import Labelled, experiment_on

if TYPE_CHECKING:
    from cartwheel.render.report.page import Report

_HEADINGS = {"r2": "R²", "rmse": "RMSE", "accuracy": "Accuracy", "balanced_accuracy": "Balanced"}
_SENT_LEAVES = 64  # deeper branches are sent when they are opened
_EVERY_SIZE_UP_TO, _LARGER_SIZES = 40, 100


@dataclass(frozen=True)
class TreeChoice:
    table: TableChoice
    kind: Any
    tol_s: float | None
    tol_n: int | None
    depth: int | None
    is_classic: bool
    all_rows: bool

    @classmethod
    def of(cls, form: Form, table: TableChoice) -> "TreeChoice":
        kind = form.choice("kind", ("regression", "model", "classification"))
        limits = form.number("tol_s", 0), form.integer("tol_n", 1), form.integer("depth", 0)
        return cls(table, kind, *limits, form.flag("classic"), form.flag("all_rows"))

    def parameters(self, kind: str) -> dict[str, Any]:
        """The estimator's parameters that differ from its defaults."""
        given = {"min_gain": self.tol_s, "min_samples_leaf": self.tol_n, "max_depth": self.depth}
        preset = textbook_parameters(1, 4, kind) if self.is_classic else {}
        return preset | {name: value for name, value in given.items() if value is not None}


class TreeRows:
    """What all the trees of one table share: its encoded rows, the baselines, and the dots of the chart."""

    def __init__(self, table: LoadedTable, classifies: bool, all_rows: bool) -> None:
        features, target = table.reading.features, table.reading.target
        assert target is not None
        self.labelled, fold_settings = (
            Labelled(features, target),
            TreeSettings("classification" if classifies else "model"),
        )
        cells, notation = table.reading.cells, table.reading.notation
        self.experiment = experiment = experiment_on(
            self.labelled, fold_settings, all_rows, None, notation, cells.row_namer()
        )
        self.is_held_out = held_out_rows(target, fold_settings) & (experiment.held_out is not None)
        self.dotted = shuffled_rows(len(target), MOST_DOTS)
        self.dots = experiment.training.rows_of(features[self.dotted], target[self.dotted])


class GrownTree:
    noun = "tree"

    def __init__(self, table: LoadedTable, choice: TreeChoice, rows_of: Callable[[bool, bool], TreeRows]) -> None:
        target = table.reading.target
        assert target is not None
        kind = choice.kind or default_kind(target)
        if kind != "classification" and not target.dtype.is_numeric():
            raise FieldError("kind", f"{target.name} does not hold numbers, so it needs a classification tree.")
        self.table, self.parameters = table, choice.parameters(kind)
        settings = TreeSettings(kind, **self.parameters)
        with progress.stage("Preparing the rows", 0, 0), blaming("kind" if choice.kind else "target"):
            self._rows = rows_of(settings.loss.predicts_classes, choice.all_rows)
        self.pruner = pruner = Pruner(self._rows.experiment.run(settings))
        self._leading = np.argsort(-pruner.result.grown.importances, kind="stable").tolist()
        larger = np.geomspace(1, pruner.grown_size, _LARGER_SIZES).round().astype(int)
        self._sizes = np.union1d(
            np.arange(min(pruner.grown_size, _EVERY_SIZE_UP_TO)) + 1, [*larger, pruner.chosen_size]
        )

    def pruned(self, form: Form) -> Pruned:
        return self.pruner.pruned(form.integer("leaves", 1, self.pruner.grown_size), form.integers("collapsed"))

    def model(self, form: Form) -> TreeModel:
        return self.pruned(form).result.model

    def report(self, form: Form) -> "Report":
        from cartwheel.workflows.reporting import report_of_fit  # matplotlib is slow to import

        return report_of_fit(self.pruned(form).result, self.table.reading.notes)

    def picture(self, form: Form, of_fit: bool) -> Any:
        from cartwheel.render import plots

        model, features = self.model(form), self.axes(form)
        rows = model.rows_of(*self._rows.labelled)
        if not of_fit:
            return plots.plot_tree(model)
        if not features:
            return plots.plot_predictions(model, rows)
        return (
            plots.plot_fit(model, rows, features[0])
            if len(features) == 1
            else plots.plot_partition(model, rows, features)
        )

    def script(self, form: Form) -> str:
        return tree_script(self.table, self.parameters, self.pruned(form), self.pruner.chosen_size)

    def screen(self, form: Form) -> dict[str, Any]:
        """The JSON from which the page draws the Tree view."""
        pruner, pruned = self.pruner, self.pruned(form)
        model = pruned.result.model
        view, row = TreeView(model), tried_row(model, self._rows.labelled, self._rows.is_held_out, self._leading, form)
        opened = np.flatnonzero(np.isin(pruned.keys, form.integers("opened"))).tolist()
        splits = _splits_to_send(view, [*opened, row["leaf"]], opened)
        return {
            "table": self.table.outline | {"notes": note_texts([*self.table.reading.notes, *pruned.result.notes])},
            "kind": model.settings.kind,
            "title": view.title,
            "tree": tree_data(view, splits, pruned.held_out, pruned.keys),
            "size": pruned.size,
            "sizes": np.union1d(self._sizes, [pruned.size]).tolist(),
            "chosenSize": pruner.chosen_size,
            "isValidated": model.path.cv_error is not None,
            "scores": _scores(pruned, self._rows.experiment.baseline_scores_in_training),
            "cost": self._cost(pruned),
            "fit": self._fit_chart(pruned, view, splits, form),
            "curve": pruning_chart(pruner.training, pruner.held_out, self._sizes, pruned.size, pruner.chosen_size),
            "row": row | {"key": int(pruned.keys[row["leaf"]])},
        }

    def axes(self, form: Form) -> list[int]:
        """The features on the fit chart's x and y axes. With none, it shows predicted against actual."""
        model = self.pruner.result.model
        names = model.schema.names
        if "across" not in form:
            return sorted(self._leading[: 2 if model.loss.predicts_classes else len(names) == 1])
        chosen = (form.choice(field, names) for field in ("across", "up"))
        features = list(dict.fromkeys(names.index(name) for name in chosen if name is not None))
        return features if form.text("across") else self._leading[: model.loss.predicts_classes]

    def _fit_chart(self, pruned: Pruned, view: TreeView, splits: Mask, form: Form) -> Chart:
        model, (matrix, truth) = view.model, self._rows.dots[:2]
        assert truth is not None
        features, is_held_out = self.axes(form), self._rows.is_held_out[self._rows.dotted]
        if np.isnan(matrix[:, features]).all(axis=0).any():
            features = [feature for feature in range(matrix.shape[1]) if not np.isnan(matrix[:, feature]).all()][:1]
        if len(features) == 2:
            chart = partition_chart(model, matrix, truth, features)
        elif features:
            chart = curve_chart(model, matrix, truth, is_held_out, features[0])
        else:
            chart = prediction_chart(model, matrix, truth, is_held_out)
        sent: Integers = pruned.keys[model.tree.reachable(splits)]
        chart["dots"] |= {"keys": sent[leaves_of(model.tree.keeping(splits), matrix)].tolist()}
        chart["dots"] |= {"rows": (self._rows.dotted + 1).tolist()}
        if len(self._rows.dotted) < len(self._rows.is_held_out):
            chart["note"] = f"A sample of {len(self._rows.dotted):,} rows. {chart.get('note', '')}".strip()
        return chart | {"columns": model.schema.names, "chosen": [model.schema[feature].name for feature in features]}

    def _cost(self, pruned: Pruned) -> dict[str, Any] | None:
        """The JSON of what collapsing branches by hand cost in error, or None."""
        if not pruned.collapsed:
            return None
        model = pruned.result.model
        lines = [["Leaves", f"{pruned.size:,}", f"{len(model.tree.leaves):,}", ""]]
        judged = (
            ("Training", self.pruner.training, pruned.training),
            ("Held-out", self.pruner.held_out, pruned.held_out),
        )
        for name, whole, part in judged:
            if whole and part:
                before, after = whole.by_size[pruned.size - 1], part.as_branches[0]
                if not model.loss.predicts_classes:
                    change = f"{after / before - 1:+z.1%}" if before > 1e-6 * whole.by_size[0] else ""
                else:
                    change = f"{100 * (after - before):+z.1f} pt"
                texts = (error_text(error, model.loss.predicts_classes) for error in (before, after))
                lines.append(
                    [f"{name} {'errors' if model.loss.predicts_classes else model.loss.error_name}", *texts, change]
                )
        return {"branches": len(pruned.collapsed), "lines": lines}


def _splits_to_send(view: TreeView, reached: list[int], opened: list[int]) -> Mask:
    """(n_nodes,) mask: the strongest splits, those above `reached` nodes, and three levels below `opened` ones."""
    splits = view.top(_SENT_LEAVES)
    for node in reached:
        while (node := view.parents[node]) >= 0 and not splits[node]:
            splits[node] = True
    for _ in range(3):
        opened = [node for node in opened if view.lefts[node]]
        splits[opened] = True
        opened = [view.lefts[node] + side for node in opened for side in (0, 1)]
    return splits


def _scores(pruned: Pruned, baselines: dict[str, Scores]) -> dict[str, Any]:
    """The JSON of the table of scores, on training rows and on new ones."""
    trained, new = {"tree": training_scores(pruned.training, baselines)} | baselines, pruned.result.scores
    keys = [key for key in _HEADINGS if key in trained["tree"]]
    rows = [
        [
            name.split()[0].capitalize(),
            *(brief_score(key, found.get(key)) for key in keys for found in (scores, new.get(name, {}))),
        ]
        for name, scores in trained.items()
    ]
    note = f"On {pruned.result.scored_on}." if new else "With no rows held out, this tree has no fair score."
    return {"measures": [_HEADINGS[key] for key in keys], "rows": rows, "note": note}
