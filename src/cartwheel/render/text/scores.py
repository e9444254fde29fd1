"""Scores as text."""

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


def brief_score(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" if "accuracy" in key else f"{value:z.3f}" if key == "r2" else rounded(value)


def agreement_text(index: float | None) -> str:
    return (
        "" if index is None else f"Agreement {index:z.2f} (adjusted Rand index: 1 is the same grouping, 0 is chance)."
    )


def score_table(scores: Mapping[str, Mapping[str, float | None]]) -> str:
    """A text table of scores, with one line for each model."""
    keys = list(next(iter(scores.values())))
    lines = [[name, *(score_text(key, figures[key]) for key in keys)] for name, figures in scores.items()]
    return aligned([["", *(LABELS[key] for key in keys)], *lines])
