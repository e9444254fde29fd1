import lightgbm


def fit(X, y, max_leaf_nodes, min_samples_leaf, max_bins):
    """One tree, with the binning of its dataset."""
    parameters = {"num_leaves": max_leaf_nodes, "min_data_in_leaf": min_samples_leaf, "max_bin": max_bins}
    return lightgbm.train({"learning_rate": 1, "verbose": -1, **parameters}, lightgbm.Dataset(X, y), num_boost_round=1)
