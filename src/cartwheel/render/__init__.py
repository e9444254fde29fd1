"""All that a person or another program is shown of a model. Each part builds on those above it.

words.py    numbers, dates and names as a reader sees them
view/       what a tree or a clustering says: conditions, equations, profiles, captions and colours
text/       the view as rules, tables of scores and data frames
exports/    SQL, ONNX and DOT
geometry/   where rows, curves, regions and centres lie in a picture
plots/      that geometry drawn by matplotlib
charts/     the same as numbers, for the explorer to draw
report/     the one-file page, and the tree view that notebooks and the explorer share
"""
