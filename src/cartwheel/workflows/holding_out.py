"""The rows that the commands hold out, for a user's own table."""

from typing import Any, TypeVar

from cartwheel.data.columns import is_from, values_of
from cartwheel.data.frames import frame_of
from cartwheel.errors import CartwheelError
from cartwheel.evaluation.holding_out import held_out_rows
from cartwheel.files.reading.names import find_column
from cartwheel.tree.settings import TreeSettings

Table = TypeVar("Table")


def hold_out(table: Table, target: str, *, by_class: bool = False, random_state: int = 0) -> tuple[Table, Table]:
    """A table's training rows and held-out rows, divided as the command line and the explorer divide them.

    Rows with no target are dropped. With `by_class`, as for a classification tree, each class is divided alike.
    """
    is_pandas = is_from("pandas", table, "DataFrame")
    if not (is_pandas or is_from("polars", table, "DataFrame") or is_from("pyarrow", table, "Table")):
        raise CartwheelError(f"hold_out takes a polars, pandas or Arrow table, not {type(table).__name__}.")

    def where(rows: Any, mask: Any) -> Any:
        return rows[mask] if is_pandas else rows.filter(mask)

    names = frame_of(table).names or [str(index) for index in range(frame_of(table).shape[1])]
    index = list(names).index(find_column(str(target), names))
    table = where(table, ~values_of(frame_of(table).column(index), f"column {target!r}").missing())
    settings = TreeSettings("classification" if by_class else "regression", random_state=random_state)
    held_out = held_out_rows(frame_of(table).column(index), settings)
    return where(table, ~held_out), where(table, held_out)
