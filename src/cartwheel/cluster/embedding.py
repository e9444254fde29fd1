"""From encoded rows to a `Space` and a `Dataset` of points in it."""

from cartwheel.cluster.points import Dataset
from cartwheel.cluster.space import Space, learn_space
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.schema import Schema


def embed(schema: Schema, rows: Blocks[Rows], scale: bool) -> tuple[Space, Dataset]:
    """Learn the space and map the rows into it. Unscaled, complete numbers are used without a copy."""
    if not scale and schema.is_plain and not any(column.has_missing for column in schema.columns):
        data = Dataset.of(rows)
        return Space.plain(data.mean), data
    space = learn_space(schema, rows, scale)
    return space, Dataset.of(rows.map(_in_space, space))


def _in_space(rows: Rows, space: Space) -> Rows:
    return rows._replace(matrix=space.coordinates(rows.matrix))
