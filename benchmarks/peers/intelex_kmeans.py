from sklearnex.cluster import KMeans


def lloyd(X, centres, iterations):
    return KMeans(len(centres), init=centres, n_init=1, max_iter=iterations, tol=0).fit(X).cluster_centers_


def fit(X, k):
    return KMeans(k, random_state=0).fit(X)
