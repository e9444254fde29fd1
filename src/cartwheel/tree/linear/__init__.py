"""Model trees. docs/methods-model-trees.md derives what is done here. `fitting` runs these steps:

regressors       chooses the columns and levels that equations may use, and puts the rows in terms of them
growth           adds a depth of nodes at a time, with
  splitters/       to propose each node's split,
  row_sums         to sum the rows on its sides, a block at a time,
  node_fits        to fit their equations from those sums,
  evidence         to say whether the split is worth having, and at last to prune, and
  history          to hold the fits until then
term_selection   drops the terms that do not pay
equations        restates the rest in the user's units, with short numbers and
  limits           on their inputs and predictions
"""
