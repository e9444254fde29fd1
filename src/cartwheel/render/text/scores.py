"""Scores as a table of text."""

from collections.abc import Mapping

from cartwheel.render.words import aligned, rounded

LABELS = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "correlation": "correlation",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "leaves": "leaves",
    "seconds": "seconds",
}
_SHARES = {"r2", "correlation", "accuracy", "balanced_accuracy"}


def score_text(key: str, value: float | None) -> str:
    return "-" if value is None else f"{value:z.4f}" if key in _SHARES else rounded(value)


def score_table(scores: Mapping[str, Mapping[str, float | None]]) -> str:
    """One line a model."""
    keys = list(next(iter(scores.values())))
    lines = [[name, *(score_text(key, figures[key]) for key in keys)] for name, figures in scores.items()]
    return aligned([["", *(LABELS[key] for key in keys)], *lines])
