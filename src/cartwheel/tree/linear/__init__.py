"""Model trees. docs/methods-model-trees.md derives what is done here. `fitting` runs these steps:

regressors   chooses the columns and levels that equations may use, and puts the rows in terms of them
row_sums     sums those rows, a block at a time, as the next steps ask
growth       adds a level of nodes at a time, with
  splits/      to find each node's split,
  node_fits    to fit the equations on its sides, and
  evidence     to say whether it is worth having, and at last to prune
shortening   drops the terms that do not pay
equations    restates the rest in the user's units, with short numbers and
  limits       on their inputs and predictions
"""
