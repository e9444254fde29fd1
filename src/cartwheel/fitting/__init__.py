"""Whole fits of trees: the steps of `tree` in order, with `evaluation` to choose their size."""
