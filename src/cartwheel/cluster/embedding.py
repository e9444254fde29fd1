"""From encoded rows to the cloud of their points."""

from cartwheel.cluster.points import Cloud
from cartwheel.cluster.space import Space, learn_space
from cartwheel.data.blocks import Blocks, Rows
from cartwheel.data.schema import Schema


def embed(schema: Schema, rows: Blocks[Rows], scale: bool) -> tuple[Space, Cloud]:
    """The space of some encoded rows, and the rows in it."""
    if not scale and schema.is_plain and not any(column.has_missing for column in schema.columns):
        cloud = Cloud.of(rows)
        return Space.plain(cloud.mean), cloud
    space = learn_space(schema, rows, scale)
    return space, Cloud.of(rows.map(_in_space, space))


def _in_space(rows: Rows, space: Space) -> Rows:
    return rows._replace(matrix=space.coordinates(rows.matrix))
