"""The labels of ticks, for plots and charts alike."""

import numpy as np
from matplotlib.ticker import Formatter

from cartwheel.render.words import digits_for, rounded


class Figures(Formatter):
    """Tick labels with thousands separators, and with no offset to add in one's head."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return rounded(x, 6)

    def format_ticks(self, values: list[float]) -> list[str]:
        step = float(np.ptp(values)) / len(values) if len(values) else 0.0
        tidy = [0.0 if abs(value) < step * 1e-6 else value for value in values]
        return [self.fix_minus(rounded(value, digits_for(value, step, 3))) for value in tidy]
