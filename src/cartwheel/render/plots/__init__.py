"""Pictures of models. Each function returns its axes or, where it has several panels, its figure.

They leave pyplot and its settings alone, so any thread may call them. `shown` hands a result to pyplot.
"""

from cartwheel.render.plots.canvas import figure_bytes, shown
from cartwheel.render.plots.cluster_checks import plot_choice, plot_silhouette
from cartwheel.render.plots.clusters import plot_clusters
from cartwheel.render.plots.comparison import plot_comparison
from cartwheel.render.plots.diagnostics import plot_importances, plot_predictions, plot_pruning
from cartwheel.render.plots.fit import plot_fit
from cartwheel.render.plots.partition import plot_partition
from cartwheel.render.plots.radar import plot_centers
from cartwheel.render.plots.rankings import plot_calibration, plot_gains
from cartwheel.render.plots.tree import plot_tree

__all__ = [
    "figure_bytes",
    "plot_calibration",
    "plot_centers",
    "plot_choice",
    "plot_clusters",
    "plot_comparison",
    "plot_fit",
    "plot_gains",
    "plot_importances",
    "plot_partition",
    "plot_predictions",
    "plot_pruning",
    "plot_silhouette",
    "plot_tree",
    "shown",
]
