"""A tree's fit and pruning curve as numbers. The curves and regions are those of the plots."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.evaluation.node_errors import NodeLosses
from cartwheel.render.charts.scales import Chart, ChartAxes, Scale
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
    axes = ChartAxes(Scale.between(f"actual {target}", limits), Scale.between("predicted", limits))
    line = axes.series(limits, limits, colour=ACCENT, width=1.2)
    return axes.chart(lines=[line], **_two_kinds_of_rows(axes, truth, predicted, is_held_out, "perfect fit"))


def curve_chart(model: TreeModel, matrix: Array, truth: Floats, is_held_out: Array, feature: int) -> Chart:
    ruler = Ruler(model.schema[feature], matrix[:, feature])
    positions, curves = fitted_curves(model, matrix, feature, ruler)
    if ruler.levels is not None:  # one segment for each level, not joined to the next
        breaks = np.arange(2, len(positions), 2)
        positions, curves = np.insert(positions, breaks, np.nan), np.insert(curves, breaks, np.nan, axis=0)
    averaged = uses_others(model, [feature])
    if not model.loss.predicts_classes:
        axes = ChartAxes(Scale.along(ruler), Scale.over(short(model.target), truth, curves))
        rows = _two_kinds_of_rows(axes, ruler.positions, truth, is_held_out, "tree, on average" if averaged else "tree")
        return axes.chart(lines=[axes.series(positions, curves[:, 0], colour=ACCENT, width=2.2)], **rows)
    groups, codes, ticks = class_groups(model, curves.max(axis=0)), truth.astype(np.intp), probability_ticks(curves)
    heights, colours = class_lanes(groups, codes, top := max(ticks)), hex_colours(groups.colours)
    limits, label = (heights.min() - 0.03 * top, 1.04 * top), "mean probability" if averaged else "probability"
    axes = ChartAxes(Scale.along(ruler), Scale(label, limits, dict(list(ticks.items())[::2])))
    lines = [axes.series(positions, curves[:, group], colour=colours[group], width=2) for group in groups.coloured]
    dots = axes.series(ruler.positions, heights, colours=(codes % len(colours)).tolist())
    return axes.chart(lines=lines, dots=dots, palette=colours, key=groups.key)


def partition_chart(model: TreeModel, matrix: Array, truth: Floats, features: list[int]) -> Chart:
    rulers, edges, leaves, values = regions = regions_of(model, matrix, features)
    axes = ChartAxes(*map(Scale.along, rulers))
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
    return axes.chart(
        regions=axes.series(*edges, runs=runs, palette=tints),
        lines=[axes.series(x, y, colour=INK, width=0.7 if len(borders) < 200 else 0.2)],
        dots=axes.series(
            rulers[0].positions, rulers[1].positions, colours=codes.tolist(), rimmed=not model.loss.predicts_classes
        ),
        palette=palette,
        key=key,
        note="Other columns at typical values." * uses_others(model, features),
    )


def pruning_chart(training: NodeLosses, held_out: NodeLosses | None, sizes: Integers, size: int, chosen: int) -> Chart:
    """The errors of the grown tree's subtrees by size. A click on the chart can pick any of `sizes`."""
    path, classifies = training.model.path, training.model.loss.predicts_classes
    curves = [("training", MUTED, sizes, training.by_size[sizes - 1])]
    if path.cv_error is not None and not classifies:  # for classes it is the Brier score, which has another scale
        curves.append(("cross-validated", PALETTE[2], path.leaves, np.sqrt(path.cv_error)))
    if held_out is not None:
        curves.append(("held out", BLUE, sizes, held_out.by_size[sizes - 1]))
    highest = min(max(errors.max() for *_, errors in curves), 2 * max(errors[0] for *_, errors in curves))
    limits = 0, 1.06 * highest or 1
    up = Scale.of_shares("error rate", limits) if classifies else Scale.between("RMSE", limits)
    axes = ChartAxes(Scale.of_counts("leaves", int(sizes[-1]), may_bend=True), up)
    return axes.chart(
        lines=[axes.series(x, y, colour=colour, width=1.8, dotted=len(sizes) <= 16) for _, colour, x, y in curves],
        key=[(name, colour) for name, colour, *_ in curves],
        stops=list(zip(axes.across.positions(sizes), sizes.tolist(), strict=True)),
        marks=[{"x": axes.across.positions([chosen])[0], "label": "picked"}] * (path.cv_error is not None),
        cursor=axes.across.positions([size])[0],
    )


def _two_kinds_of_rows(axes: ChartAxes, x: Floats, y: Floats, is_held_out: Array, line: str) -> Chart:
    kinds = [("training", _TRAINING), ("held out", _HELD_OUT)][: 1 + bool(is_held_out.any())]
    dots = axes.series(x, y, colours=is_held_out.astype(int).tolist())
    return {"dots": dots, "palette": [_TRAINING, _HELD_OUT], "key": [*kinds, (line, ACCENT)]}
