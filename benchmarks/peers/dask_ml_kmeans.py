from dask_ml.cluster import KMeans


def fit(X, n_clusters, **parameters):
    return KMeans(n_clusters, random_state=0, **parameters).fit(X)
