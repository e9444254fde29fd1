"""The explorer's charts of a clustering, as JSON. They share their geometry with the plots."""

import numpy as np

from cartwheel.arrays import Array, Floats, Integers
from cartwheel.cluster.choosing.choice import Choice
from cartwheel.cluster.model import ClusterModel
from cartwheel.render.charts.scales import Chart, ChartAxes, Scale
from cartwheel.render.geometry.plane import central_rows, plane_for
from cartwheel.render.geometry.rulers import limits_of
from cartwheel.render.geometry.spokes import chosen_axes
from cartwheel.render.view.captions import short
from cartwheel.render.view.colours import BLUE, cluster_colours, hex_colours


def choice_charts(choice: Choice, k: int) -> dict[str, Chart]:
    """The three curves, with each method's pick marked and a cursor at `k`."""
    counts, across = np.arange(1, choice.k_max + 1), Scale.of_counts("clusters, k", max(choice.k_max, k))

    def curve(values: Floats, up: Scale, picks: dict[str, int]) -> Chart:
        chart_axes = ChartAxes(across, up)
        return chart_axes.chart(
            lines=[chart_axes.series(counts, values, colour=BLUE, width=1.8, dotted=choice.k_max <= 25)],
            marks=[{"x": across.positions([pick])[0], "label": f"{name} {pick}"} for name, pick in picks.items()],
            stops=list(zip(across.positions(counts), counts.tolist(), strict=True)),
            cursor=across.positions([k])[0],
        )

    def padded_scale(label: str, values: Floats) -> Scale:
        low, high = limits_of(np.zeros(1) if np.isnan(values).all() else values)
        return Scale.between(label, (low, high + 0.25 * (high - low)), most_ticks=4)  # the marks' labels go on top

    peak = {"peak at": choice.gap_peak} if choice.gap_peak != choice.gap else {}
    shares = choice.inertias / (choice.inertias[0] or 1)
    return {
        "elbow": curve(shares, Scale.of_shares("inertia", (0, 1.08)), {"picks": choice.elbow}),
        "silhouette": curve(
            choice.silhouettes, padded_scale("mean width", choice.silhouettes), {"picks": choice.silhouette}
        ),
        "gap": curve(choice.gaps, padded_scale("gap", choice.gaps), {"picks": choice.gap, **peak}),
    }


def scatter_chart(model: ClusterModel, matrix: Array, clusters: Integers, columns: list[str] | None) -> Chart:
    found, colours = plane_for(model, matrix, columns), hex_colours(cluster_colours(model.centres))
    across, up = found.rulers
    chart_axes = ChartAxes(Scale.along(across), Scale.along(up) if up.label else Scale("", up.limits, {}))
    centres = found.centres if model.kernel is None else central_rows(found, clusters)
    return chart_axes.chart(
        dots=chart_axes.series(across.positions, up.positions, colours=clusters.tolist()),
        centres=chart_axes.series(*centres.T, colours=colours),
        palette=colours,
        chosen=[ruler.column.name for ruler in found.rulers if ruler.column.name in model.schema.names],
    )


def centre_chart(model: ClusterModel) -> Chart:
    """A radar chart of the centres or, with under three axes, a dot chart."""
    contrasts, names = model.contrasts, model.space.names(model.schema)
    axes = chosen_axes(model, contrasts, None)
    values, colours = contrasts[:, axes], hex_colours(cluster_colours(model.centres))
    spokes, (low, high) = [short(names[axis]) for axis in axes], limits_of(values, np.array([-0.5, 0.5]))
    if len(axes) > 2:
        hub = low - 0.2 * (high - low)
        rings = [ring for ring in Scale.between("", (low, high), most_ticks=4).ticks if hub < ring < high]
        return {
            "spokes": spokes,
            "rings": [(1, False), *(((ring - hub) / (high - hub), bool(ring == 0)) for ring in rings)],
            "shapes": ((values - hub) / (high - hub)).round(3).tolist(),
            "palette": colours,
            "note": "Dashed: the mean of all rows. Outward is higher.",
        }
    across = Scale("", (-0.5, len(axes) - 0.5), {index: short(name, 20) for index, name in enumerate(spokes)})
    chart_axes = ChartAxes(across, Scale.between("standard deviations from the mean", limits_of(np.array([low, high]))))
    nudges = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
    positions = (np.arange(len(axes))[:, None] + nudges).ravel()
    return chart_axes.chart(centres=chart_axes.series(positions, values.T.ravel(), colours=colours))
