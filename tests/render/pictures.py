"""What a reader would see in a figure."""

from itertools import combinations

import numpy as np
from matplotlib.text import Text

from cartwheel.render.plots.canvas import figure_of
from cartwheel.render.plots.tree import _ScaledText


def lettering(drawn):
    """Each text that is really drawn, with its box. Ticks outside the axes' limits exist, but are not."""
    figure, seen, draw = figure_of(drawn), {}, Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            seen[id(text)] = text, text.get_window_extent(renderer)

    Text.draw = recording
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return [*seen.values(), *((text, text.get_window_extent()) for text in figure.findobj(_ScaledText))]


def words_in(drawn):
    return " ".join(text.get_text() for text, _ in lettering(drawn)).replace("\n", " ")


def assert_legible(drawn):
    """All text is literal, within the figure, and clear of other text."""
    found, page = lettering(drawn), figure_of(drawn).bbox.padded(1)
    assert found
    for text, box in found:
        assert not text.get_parse_math() or "$" not in text.get_text(), text
        assert page.contains(*box.min) and page.contains(*box.max), text
    upright = [(text, box.padded(-0.06 * box.height)) for text, box in found if text.get_rotation() % 90 == 0]
    for (one, box), (other, other_box) in combinations(upright, 2):
        assert not box.overlaps(other_box), (one, other)


def dots_in(ax, collection=0):
    """The places of a scatter's dots, sorted."""
    return sorted(np.asarray(ax.collections[collection].get_offsets()).tolist())
