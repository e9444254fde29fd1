"""All scoring. The caller says which rows are held out; nothing here infers it.

scores             figures such as R² and accuracy, from any predictor's outcomes
node_errors        a tree's errors node by node, and the pruning that they lead to
cross_validation   the error of each size of a tree with constant leaves
holding_out        the rows that a command holds out, or its folds
baselines          the simple models that a tree has to beat
"""
