"""k-means and kernel k-means.

Read `fitting.py` first. It encodes a table, selects `levels` and learns a `space`, whose axes are the numbers and one
indicator a level. `kmeans.py` then runs `seeding`, `refinement` and `lloyd`, and the result is a `model`.
"""
