from xgboost import collective, dask


def fit(client, X, y, max_depth, max_bins):
    """One tree, with the binning of its matrix."""
    parameters = {"tree_method": "hist", "eta": 1, "lambda": 0, "max_depth": max_depth, "max_bin": max_bins}
    matrix = dask.DaskQuantileDMatrix(client, X, y, max_bin=max_bins)
    on_loopback = collective.Config(tracker_host_ip="127.0.0.1")
    return dask.train(client, parameters, matrix, num_boost_round=1, coll_cfg=on_loopback)["booster"].inplace_predict
