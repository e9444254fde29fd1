"""Kernel k-means.

`fitting.py` takes a kernel from `functions` or a `graph` with its `spectrum`, and runs `descent` on it. `predictors.py`
then replaces the training rows by the means that `pooling` makes.
"""
