"""The rows that a fit holds out, for code that wants to hold out the same ones."""

import polars as pl

from cartwheel.arrays import Mask
from cartwheel.data.columns import unnamed
from cartwheel.tree.settings import TreeSettings
from cartwheel.workflows.reading import find_column
from cartwheel.workflows.trees import encoded_target, fold_numbers


def held_out_rows(target: pl.Series, settings: TreeSettings) -> Mask:
    return fold_numbers(encoded_target(target, settings.classifies)[1], settings) == 0


def hold_out(
    table: pl.DataFrame, target: str, *, by_class: bool = False, random_state: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A polars table's training rows and held-out rows, divided as the command line and the explorer divide them.

    Rows with no target are dropped. With `by_class`, as for a classification tree, each class is divided alike.
    """
    table = table.filter(unnamed(table[target := find_column(target, table.columns)]).is_not_null())
    settings = TreeSettings("classification" if by_class else "regression", random_state=random_state)
    held_out = held_out_rows(table[target], settings)
    return table.filter(~held_out), table.filter(held_out)
