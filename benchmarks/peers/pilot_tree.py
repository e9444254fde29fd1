from pilot import PILOT


def fit(X, y):
    tree = PILOT()
    tree.train(X, y)
    return tree
