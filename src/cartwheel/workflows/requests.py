"""From what a user asks of `fit`, and the table's target, to the settings of a tree and its experiment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from cartwheel.errors import CartwheelError
from cartwheel.files.reading.names import find_column
from cartwheel.notes import Note, Remedy
from cartwheel.tree.decisions import Decision
from cartwheel.tree.losses import number_losses
from cartwheel.tree.settings import OF_MODEL_TREES, TreeKind, TreeSettings
from cartwheel.workflows.suiting import choose_for_classes, default_kind, loss_for_totals, loss_notes, two_values_note
from cartwheel.workflows.trees import Experiment

# Any other parameter shapes the tree, and means something else to each kind, so it asks for the plain one.
_FOR_EITHER_KIND = {"random_state", "class_weight"}


@dataclass(frozen=True)
class Request:
    kind: Any  # None to choose it
    parameters: dict[str, Any]  # those that were given, under the names of `TreeSettings`
    has_exposure: bool
    increasing: Sequence[str]
    decreasing: Sequence[str]
    positive: str | None
    threshold: float | None

    def settings(
        self, target: pl.Series, columns: list[str], presets: Callable[[str], dict[str, Any]]
    ) -> tuple[TreeSettings, list[Note]]:
        """`presets` gives the defaults for a kind of tree."""
        kind, parameters, notes = self.kind or self._kind_for(target, bool(presets("model"))), dict(self.parameters), []
        is_number = kind in ("model", "regression")
        if kind not in ("model", "logistic") and parameters.keys() & OF_MODEL_TREES:
            raise CartwheelError(f"Options for equations, such as --max-terms, need a model tree, not --kind {kind}.")
        if is_number and self._decides:
            raise CartwheelError(f"--positive, --threshold and --costs are for classes, not for a {kind} tree.")
        if self.has_exposure and not is_number:
            raise CartwheelError(f"--exposure is for counts and amounts, not for a {kind} tree.")
        if "tweedie_power" in parameters and parameters.setdefault("criterion", "tweedie") != "tweedie":
            raise CartwheelError("--tweedie-power goes with --criterion tweedie.")
        if self.kind is None and target.dtype.is_numeric() and not is_number:
            notes += [two_values_note(target)] * (default_kind(target) != "model")
        if is_number and target.dtype.is_numeric() and "criterion" not in parameters:
            if self.has_exposure:
                loss = parameters["criterion"] = loss_for_totals(target)
                notes.append(Note(f"With an exposure, took the {loss} loss.", Remedy("criterion", "names another")))
            elif not presets(kind):
                notes += loss_notes(target)
        for role in {"split_features", "linear_features"} & parameters.keys():
            parameters[role] = [find_column(name, columns) for name in parameters[role]]
        return TreeSettings(kind, **presets(kind) | parameters, monotonic_cst=self._signs(columns) or None), notes

    def prepared(
        self, settings: TreeSettings, prepare: Callable[[TreeSettings], Experiment], may_choose: bool
    ) -> tuple[Experiment, TreeSettings]:
        """The experiment, and the settings now that the classes are known and the kinds of tree have been tried."""
        experiment, notes, decision = prepare(settings), list[Note](), None
        if self._decides:
            decision = Decision.of(experiment.training.classes, self.positive, self.threshold)
            if decision.positive == 0 and settings.monotonic_cst:  # whose signs are of the second class
                settings = replace(
                    settings, monotonic_cst={name: -sign for name, sign in settings.monotonic_cst.items()}
                )
        is_open = self.kind is None and may_choose and self.parameters.keys() <= _FOR_EITHER_KIND
        if is_open and settings.kind == "classification":
            settings, notes = choose_for_classes(experiment.training, settings)
            if settings.kind == "logistic":
                del experiment  # frees its rows
                experiment = prepare(settings)
        return replace(experiment, decision=decision, notes=[*notes, *experiment.notes]), settings

    @property
    def _decides(self) -> bool:
        return self.positive is not None or self.threshold is not None

    def _kind_for(self, target: pl.Series, is_classic: bool) -> TreeKind:
        has_equations = bool(self.parameters.keys() & OF_MODEL_TREES)
        if self._decides or not target.dtype.is_numeric():
            return "logistic" if has_equations else "classification"
        asks_for_number = self.parameters.get("criterion") in number_losses(1) or "tweedie_power" in self.parameters
        return "model" if is_classic or has_equations or asks_for_number or self.has_exposure else default_kind(target)

    def _signs(self, columns: list[str]) -> dict[str, int]:
        rising, falling = ([find_column(name, columns) for name in own] for own in (self.increasing, self.decreasing))
        if both := set(rising) & set(falling):
            raise CartwheelError(f"Column {min(both)!r} cannot be both --increasing and --decreasing.")
        return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
