import warnings

with warnings.catch_warnings(action="ignore"):
    from tslearn.clustering import KernelKMeans


def fit(X, k, gamma):
    with warnings.catch_warnings(action="ignore"):  # it says that it takes rows for time series
        return KernelKMeans(k, kernel="rbf", kernel_params={"gamma": gamma}, random_state=0).fit(X)
