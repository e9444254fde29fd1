"""Plots as numbers, for a page that has to redraw them while a slider moves."""
