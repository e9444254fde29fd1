"""A tree's fit and pruning curve as numbers. The curves and regions are those of the plots."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.render.charts.scales import Chart, Plane, Scale
from cartwheel.render.geometry.regions import regions_of
from cartwheel.render.geometry.rulers import Ruler, limits_of
from cartwheel.render.geometry.slices import class_groups, class_lanes, fitted_curves, probability_ticks, uses_others
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import ACCENT, BLUE, INK, MUTED, PALETTE, hex_colours, shades_at, tint
from cartwheel.tree.model import TreeModel

_TRAINING, _HELD_OUT = "#7db6d8", "#143d66"
_SHADES = hex_colours(shades_at(np.linspace(0, 1, 48)))


def prediction_chart(model: TreeModel, matrix: Array, truth: Floats, is_held_out: Array) -> Chart:
    predicted, target = model.predict_encoded(matrix), short(model.target)
    limits = limits_of(truth, predicted)
    plane = Plane(Scale.between(f"actual {target}", limits), Scale.between("predicted", limits))
    line = plane.series(limits, limits, colour=ACCENT, width=1.2)
    return plane.chart(lines=[line], **_two_kinds_of_rows(plane, truth, predicted, is_held_out, "perfect fit"))


def curve_chart(model: TreeModel, matrix: Array, truth: Floats, is_held_out: Array, feature: int) -> Chart:
    ruler = Ruler(model.schema[feature], matrix[:, feature])
    places, curves = fitted_curves(model, matrix, feature, ruler)
    if ruler.levels is not None:  # a piece a level, not joined to the next
        breaks = np.arange(2, len(places), 2)
        places, curves = np.insert(places, breaks, np.nan), np.insert(curves, breaks, np.nan, axis=0)
    averaged = uses_others(model, [feature])
    if not model.loss.predicts_classes:
        plane = Plane(Scale.along(ruler), Scale.over(short(model.target), truth, curves))
        rows = _two_kinds_of_rows(plane, ruler.places, truth, is_held_out, "tree, on average" if averaged else "tree")
        return plane.chart(lines=[plane.series(places, curves[:, 0], colour=ACCENT, width=2.2)], **rows)
    groups, codes, ticks = class_groups(model, curves.max(axis=0)), truth.astype(np.intp), probability_ticks(curves)
    heights, colours = class_lanes(groups, codes, top := max(ticks)), hex_colours(groups.colours)
    limits, label = (heights.min() - 0.03 * top, 1.04 * top), "mean probability" if averaged else "probability"
    plane = Plane(Scale.along(ruler), Scale(label, limits, dict(list(ticks.items())[::2])))
    lines = [plane.series(places, curves[:, group], colour=colours[group], width=2) for group in groups.coloured]
    dots = plane.series(ruler.places, heights, colours=(codes % len(colours)).tolist())
    return plane.chart(lines=lines, dots=dots, palette=colours, key=groups.key)


def partition_chart(model: TreeModel, matrix: Array, truth: Floats, features: list[int]) -> Chart:
    rulers, edges, leaves, values = regions = regions_of(model, matrix, features)
    plane = Plane(*map(Scale.along, rulers))
    if not model.loss.predicts_classes:
        low, high = limits_of(values, truth)
        fills, codes = (((found - low) / (high - low) * len(_SHADES)).astype(int) for found in (values, truth))
        palette, tints, key = _SHADES, _SHADES, [(f"low {short(model.target, 20)}", _SHADES[4]), ("high", _SHADES[-4])]
    else:
        groups = class_groups(model, regions.class_areas(model))
        fills, codes, key = model.node_classes[leaves], truth.astype(np.intp) % len(groups.colours), groups.key
        palette, tints = hex_colours(groups.colours), hex_colours(tint(groups.colours, 0.16))
    lines, starts = np.nonzero(np.diff(fills, axis=1, prepend=-1))  # runs of one colour, a line of cells at a time
    runs = np.column_stack([lines, starts, fills[lines, starts]]).tolist()
    borders = regions.borders
    x, y = np.pad(borders, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan).reshape(-1, 2).T
    return plane.chart(
        regions=plane.series(*edges, runs=runs, palette=tints),
        lines=[plane.series(x, y, colour=INK, width=0.7 if len(borders) < 200 else 0.2)],
        dots=plane.series(
            rulers[0].places, rulers[1].places, colours=codes.tolist(), rimmed=not model.loss.predicts_classes
        ),
        palette=palette,
        key=key,
        note="Other columns at typical values." * uses_others(model, features),
    )


def pruning_chart(training: NodeLosses, held_out: NodeLosses | None, sizes: Integers, size: int, chosen: int) -> Chart:
    """Both sets of losses are of the grown tree. A click on the chart can pick any of `sizes`."""
    path, classifies = training.model.path, training.model.loss.predicts_classes
    curves = [("training", MUTED, sizes, training.by_size[sizes - 1])]
    if path.cv_error is not None and not classifies:  # for classes it is the Brier score, which has another scale
        curves.append(("cross-validated", PALETTE[2], path.leaves, np.sqrt(path.cv_error)))
    if held_out is not None:
        curves.append(("held out", BLUE, sizes, held_out.by_size[sizes - 1]))
    highest = min(max(errors.max() for *_, errors in curves), 2 * max(errors[0] for *_, errors in curves))
    limits = 0, 1.06 * highest or 1
    up = Scale.of_shares("error rate", limits) if classifies else Scale.between("RMSE", limits)
    plane = Plane(Scale.of_counts("leaves", int(sizes[-1]), may_bend=True), up)
    return plane.chart(
        lines=[plane.series(x, y, colour=colour, width=1.8, dotted=len(sizes) <= 16) for _, colour, x, y in curves],
        key=[(name, colour) for name, colour, *_ in curves],
        stops=list(zip(plane.across.places(sizes), sizes.tolist(), strict=True)),
        marks=[{"x": plane.across.places([chosen])[0], "label": "picked"}] * (path.cv_error is not None),
        cursor=plane.across.places([size])[0],
    )


def _two_kinds_of_rows(plane: Plane, x: Floats, y: Floats, is_held_out: Array, line: str) -> Chart:
    kinds = [("training", _TRAINING), ("held out", _HELD_OUT)][: 1 + bool(is_held_out.any())]
    dots = plane.series(x, y, colours=is_held_out.astype(int).tolist())
    return {"dots": dots, "palette": [_TRAINING, _HELD_OUT], "key": [*kinds, (line, ACCENT)]}
