from lightgbm import DaskLGBMRegressor


def fit(client, X, y, max_depth, max_bins):
    """One tree, with the binning of its dataset."""
    size = {"max_depth": max_depth, "num_leaves": 2**max_depth, "max_bin": max_bins}
    booster = DaskLGBMRegressor(client=client, n_estimators=1, learning_rate=1, verbose=-1, **size)
    return booster.fit(X, y).booster_.predict
