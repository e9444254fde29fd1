from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score as silhouette_score


def lloyd(X, centres, iterations):
    return KMeans(len(centres), init=centres, n_init=1, max_iter=iterations, tol=0).fit(X).cluster_centers_


def fit(X, k, n_init="auto"):
    return KMeans(k, n_init=n_init, random_state=0).fit(X)
