"""Targets and row weights, checked and encoded."""

from typing import Any

import numpy as np

from cartwheel.arrays import Array, Floats
from cartwheel.data.columns import Values, is_from, level_name, values_of
from cartwheel.data.frames import as_column, frame_of
from cartwheel.data.limits import MOST_CLASSES, refuse_past
from cartwheel.data.recoding import encode_values
from cartwheel.data.schema import Column
from cartwheel.errors import CartwheelError, RowError

NO_WEIGHT = "Every sample_weight is zero. At least one weight must be above zero."
_LABELS = Column("", "text")  # in a target, every text is taken as it is written


def target_name(y: Any) -> str | None:
    name = y.columns[0] if _is_frame(y) and y.shape[1] == 1 else getattr(y, "name", None)
    return name if isinstance(name, str) and name else None


def numeric_target(y: Any, row_count: int) -> Floats:
    """The target as contiguous float64 of shape (n_rows,), which may be the caller's own array."""
    values = _target(y, row_count)[1]
    advice = "For classes, use a classification tree." if values.kind == "text" else "Convert it to a number."
    return _numbers(values, _subject(y), advice)


def refuse_targets(y: Any, is_faulty: Array, fault: str, advice: str) -> None:
    if is_faulty.any():
        raise _in_rows(f"{_subject(y)} is {fault} in", is_faulty, f". {advice}")


def class_target(y: Any, row_count: int) -> tuple[Array, Floats]:
    """The classes, sorted and in the user's type, and each row's index among them, of shape (n_rows,)."""
    column, values = _target(y, row_count)
    if values.kind == "number" and values.array.dtype.kind == "f":
        fractional = _numbers(values, _subject(y), "") != np.floor(values.array)
        if fractional.any():
            raise CartwheelError(
                f"{_subject(y)} is continuous (it has {values.array[fractional.argmax()]:g}), not classes. "
                "Use a regression or model tree, or give the classes as text."
            )
    indices, count = _group(values)
    refuse_past(MOST_CLASSES, count, _subject(y), "classes", "If it is a quantity, use a regression or model tree.")
    examples = np.full(indices.max() + 1, -1)
    examples[indices] = np.arange(row_count)
    used = np.flatnonzero(examples >= 0)
    classes = _cells(column, examples[used])
    try:
        classes, merged = np.unique(classes, return_inverse=True)
    except TypeError:
        raise CartwheelError(f"{_subject(y)} mixes text with other values. Make all its classes text.") from None
    codes = np.zeros(len(examples))
    codes[used] = merged
    return classes, codes[indices]


def class_codes(y: Any, classes: Array, row_count: int) -> Floats:
    """Each row's index among `classes`, or -1, of shape (n_rows,)."""
    known = Column("", "text", tuple(map(level_name, np.asarray(classes))))
    return encode_values(_target(y, row_count, known)[1], known)


def group_numbers(labels: Any, row_count: int, subject: str) -> Array:
    """Labels of any type as numbers from 0, with none unused."""
    return np.unique(_group(_checked(as_column(labels), row_count, subject))[0], return_inverse=True)[1]


def row_weights(sample_weight: Any, row_count: int) -> Floats | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    weights = unsigned_weights(sample_weight, row_count)
    if not weights.any():
        raise CartwheelError(NO_WEIGHT)
    return weights


def unsigned_weights(sample_weight: Any, row_count: int, subject: str = "sample_weight") -> Floats:
    """Checked weights of shape (n_rows,). They may all be zero, as in one partition of a table."""
    weights = _numbers(_checked(as_column(sample_weight), row_count, subject), subject, "")
    if weights.min() < 0:
        raise _in_rows(f"{subject} is negative in", weights < 0, ". It must be zero or more.")
    return weights


def target_subject(name: str | None) -> str:
    return f"The target {name!r}" if name else "The target y"


def refuse_other_length(subject: str, length: int, row_count: int) -> None:
    if length != row_count:
        raise CartwheelError(f"{subject} has {length:,} values, but X has {row_count:,} rows.")


def _is_frame(y: Any) -> bool:
    return is_from("pandas", y, "DataFrame") or is_from("polars", y, "DataFrame")


def _subject(y: Any) -> str:
    return target_subject(target_name(y))


def _in_rows(before: str, faulty: Array, after: str) -> RowError:
    return RowError(before, int(faulty.argmax()), after, int(np.count_nonzero(faulty)))


def _target(y: Any, row_count: int, known: Column = _LABELS) -> tuple[Any, Values]:
    if y is None:
        raise CartwheelError("This model requires y to be passed, but the target y is None.")
    if is_from("scipy.sparse", y, "sparray", "spmatrix"):
        raise CartwheelError("A sparse target is not supported. Convert it with y.toarray().")
    column = y if _is_frame(y) else as_column(y)
    if column.shape[1:] == (1,):
        column = frame_of(column).column(0)
    return column, _checked(column, row_count, _subject(y), known)


def _checked(column: Any, row_count: int, subject: str, known: Column = _LABELS) -> Values:
    if len(column.shape) != 1:
        raise CartwheelError(f"{subject} must be one column of values, but its shape is {column.shape}.")
    refuse_other_length(subject, len(column), row_count)
    values = values_of(column, subject[0].lower() + subject[1:], known)
    if (missing := values.missing()).any():
        raise _in_rows(f"{subject} is missing (NaN or empty) in", missing, ". Drop those rows, or fill them in.")
    return values


def _numbers(values: Values, subject: str, advice: str) -> Floats:
    try:
        numbers = np.ascontiguousarray(encode_values(values, Column("")), dtype=np.float64)
    except CartwheelError:
        held = f"text such as {values.labels[values.array[0]]!r}" if values.kind == "text" else f"{values.kind}s"
        raise CartwheelError(f"{subject} must be numbers, but it holds {held}. {advice}".rstrip()) from None
    if not (finite := np.isfinite(numbers)).all():
        raise _in_rows(f"{subject} is infinite or NaN in", ~finite, ". Drop those rows, or correct them.")
    return numbers


def _group(values: Values) -> tuple[Array, int]:
    """A small integer for each distinct value, and how many of them are in use."""
    array = values.array
    if values.kind == "text":
        indices = array.astype(np.intp)
    elif values.kind == "boolean" or (values.kind == "number" and 0 <= array.min() <= array.max() < 65_536):
        indices = array.astype(np.intp)  # no sort for the usual 0, 1, 2
    else:
        indices = np.unique(array, return_inverse=True)[1]
    return indices, int(np.count_nonzero(np.bincount(indices)))


def _cells(column: Any, rows: Array) -> Array:
    if isinstance(column, np.ndarray):
        cells = column[rows]
    else:
        cells = (column[rows] if is_from("polars", column, "Series") else column.iloc[rows]).to_numpy()
    if cells.dtype.kind == "O" and all(isinstance(cell, int | float | np.number | np.bool_) for cell in cells):
        return np.array(cells.tolist())
    return cells
