"""k-means as SQL: one subquery places the row in the model's space, and the next measures to each centre."""

from cartwheel.cluster.model import ClusterModel
from cartwheel.cluster.space import NUMBER
from cartwheel.render.exports.sql_inputs import Inputs


def cluster_query(model: ClusterModel, inputs: Inputs) -> str:
    dialect, space = inputs.dialect, model.space
    axes = {inputs.alias(f"axis {axis}"): _coordinate(model, inputs, axis) for axis in range(len(space))}
    distances = {
        inputs.alias(f"distance {cluster}"): dialect.distance(list(axes), centre)
        for cluster, centre in enumerate(model.centres.tolist())
    }
    whens = "".join(f"\n    WHEN {distance} THEN {cluster}" for cluster, distance in enumerate(distances))
    # The least is a column of its own, because an engine may work out a CASE's operand again for each WHEN.
    least = inputs.alias("least")
    nearest = {distance: distance for distance in distances} | {least: dialect.least(list(distances))}
    return inputs.query([axes, distances, nearest], {"prediction": f"CASE {least}{whens}\n  END"})


def _coordinate(model: ClusterModel, inputs: Inputs, axis: int) -> str:
    dialect, space = inputs.dialect, model.space
    feature, level, spread = int(space.feature[axis]), int(space.level[axis]), space.spread[axis]
    value, fill = inputs.value(feature), dialect.number(space.fill[axis])
    if level == NUMBER:
        filled = f"COALESCE({value}, {fill})"
    else:
        filled = dialect.result(
            f"CASE WHEN {value} IS NULL THEN {fill} WHEN {inputs.is_among(feature, [level])} THEN 1 ELSE 0 END"
        )
    return dialect.minus(filled, space.offset[axis]) + f" / {dialect.number(spread)}" * bool(spread != 1)
