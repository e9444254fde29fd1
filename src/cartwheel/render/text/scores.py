"""Scores as text."""

from collections.abc import Mapping

from cartwheel.evaluation.class_scores import ClassTotals
from cartwheel.render.words import aligned, printable, rounded
from cartwheel.tree.model import TreeModel

LABELS = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "correlation": "correlation",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "d2": "D²",
    "deviance": "deviance",
    "balance": "predicted / actual",
    "leaves": "leaves",
    "seconds": "seconds",
}
_SHARES = {"r2", "correlation", "accuracy", "balanced_accuracy", "log_loss", "auc", "d2", "balance"}
_MOST_CLASSES = 12


def score_text(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:z.4f}" if key in _SHARES else rounded(value)


def brief_score(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" if "accuracy" in key else f"{value:z.3f}" if key in _SHARES else rounded(value)


def agreement_text(index: float | None) -> str:
    return (
        "" if index is None else f"Agreement {index:z.2f} (adjusted Rand index: 1 is the same grouping, 0 is chance)."
    )


def score_table(scores: Mapping[str, Mapping[str, float | None]]) -> str:
    """A text table of scores, with one line for each model."""
    keys = list(next(iter(scores.values())))
    lines = [[name, *(score_text(key, figures[key]) for key in keys)] for name, figures in scores.items()]
    return aligned([["", *(LABELS[key] for key in keys)], *lines])


def class_figures(model: TreeModel, totals: ClassTotals) -> dict[str, dict[str, float]]:
    """By class, the weight of its rows that were found and missed, and of other rows that were taken for it."""
    lines = zip(model.classes, *(line[1:].tolist() for line in totals), strict=True)
    return {
        str(label): {"found": found, "missed": actual - found, "false_alarms": predicted - found}
        for label, actual, found, predicted in lines
    }


def class_cells(model: TreeModel, totals: ClassTotals) -> list[list[str]]:
    """Those as a table with headings. Of many classes, it has the most often missed."""
    figures = class_figures(model, totals)
    shown = set(sorted(figures, key=lambda label: -figures[label]["missed"])[:_MOST_CLASSES])
    heading = "class" if len(shown) == len(figures) else f"{len(shown)} most missed classes"
    lines = [
        [printable(label), *(rounded(round(n, 9)) for n in own.values())]
        for label, own in figures.items()
        if label in shown
    ]
    return [[heading, "found", "missed", "false alarms"], *lines]
