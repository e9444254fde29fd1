"""The estimators' exports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cartwheel.render import exports

if TYPE_CHECKING:
    from onnx import ModelProto


class Exports:
    if TYPE_CHECKING:

        @property
        def _model(self) -> Any: ...

    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str | Sequence[str] = "data",
        *,
        keep: str | Sequence[str] = (),
        probabilities: bool = False,
        reasons: int | None = None,
    ) -> str:
        """One SELECT, for "duckdb", "sqlite" or "postgresql", that gives each row of `table` its `prediction`.

        `keep` names columns to return beside it, such as a key. `probabilities` adds a column for each class,
        and `reasons` so many of the columns that do most for each prediction.
        """
        return exports.to_sql(self._model, dialect, table, keep, probabilities, reasons)

    def to_onnx(self) -> "ModelProto":
        """An ONNX model with one input a column, named after it: strings for text, and doubles for the rest."""
        return exports.to_onnx(self._model)
