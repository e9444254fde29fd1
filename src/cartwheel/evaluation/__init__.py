"""All scoring. The caller says which rows are held out; nothing here infers it.

predictors         what can be scored
scores             the figures that suit a loss, such as R² and deviance
class_scores       those of classes: accuracy, log loss and AUC
node_errors        a tree's errors node by node, and the pruning that they lead to
cross_validation   the error of each size of a tree with constant leaves
holding_out        the rows that a command holds out, or its folds
baselines          the simple models that a tree has to beat
"""
