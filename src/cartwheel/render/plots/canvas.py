"""Figures: made without pyplot, written as bytes, and handed to pyplot for showing."""

import io
import math
import threading
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from PIL import Image

from cartwheel.errors import CartwheelError, require_choice

Drawn = TypeVar("Drawn", Axes, Figure)

PANEL = (6.8, 4.4)  # inches
# Without a date, so that a picture changes only when its model does.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
}
_MOST_PIXELS = 40e6
_LONGEST_SIDE = 30_000


def new_figure(width: float, height: float) -> Figure:
    figure = Figure((width, height), facecolor="white", layout="constrained")
    FigureCanvasAgg(figure)
    figure.get_layout_engine().set(w_pad=0.12, h_pad=0.12)  # type: ignore[call-arg, union-attr]
    return figure


def panel(ax: Axes | None, size: tuple[float, float] = PANEL) -> Axes:
    """The caller's axes, or new ones in a figure of their own."""
    if ax is None:
        return new_figure(*size).add_subplot(facecolor="white")
    if not isinstance(ax, Axes):
        raise CartwheelError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    return ax


def panels(axes: Any, count: int, size: tuple[float, float]) -> list[Axes]:
    """The caller's axes, or a new row of them."""
    if axes is None:
        return list(new_figure(*size).subplots(1, count, squeeze=False, subplot_kw={"facecolor": "white"})[0])
    if np.size(axes) != count:
        raise CartwheelError(f"This plot has {count} panels, so ax must be a list of {count} axes.")
    return [panel(ax) for ax in np.ravel(axes)]


def figure_of(drawn: Axes | Figure) -> Figure:
    return drawn.figure.figure  # by way of a subfigure, if there is one


def figure_bytes(drawn: Axes | Figure, format: str = "png", dpi: float = 150) -> bytes:
    """A whole figure as PNG, SVG or PDF. `dpi` is lowered for a figure too large to hold in memory."""
    require_choice("format", format, ["png", *_METADATA])
    figure, buffer = figure_of(drawn), io.BytesIO()
    width, height = figure.get_size_inches()
    dpi = min(dpi, math.sqrt(_MOST_PIXELS / (width * height)), _LONGEST_SIDE / max(width, height))
    if format == "png":
        _pixels(figure, dpi).save(buffer, format, dpi=(dpi, dpi), compress_level=4)
    else:
        figure.savefig(buffer, format=format, dpi=dpi, metadata=_METADATA[format])
    return buffer.getvalue()


def _pixels(figure: Figure, dpi: float) -> Image.Image:
    """The figure as an image, in one pass. `savefig` would draw it twice and keep an alpha channel."""
    own_dpi, figure.dpi = figure.dpi, dpi
    try:
        size = int(figure.bbox.width + 1e-6), int(figure.bbox.height + 1e-6)
        figure.draw(renderer := RendererAgg(*size, dpi))
    finally:
        figure.dpi = own_dpi
    return Image.frombytes("RGB", size, renderer.buffer_rgba(), "raw", "RGBX")


def shown(drawn: Drawn, ax: Any = None) -> Drawn:
    """Let `plt.show()`, `plt.savefig()` and notebooks find a new figure. One drawn on the caller's `ax` is theirs."""
    if ax is None and threading.current_thread() is threading.main_thread():
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **_: figure_of(drawn))  # type: ignore[arg-type]
    return drawn
