import faiss


def lloyd(X, centres, iterations):
    """On all the rows, where faiss would take a sample. It works in float32 only."""
    model = faiss.Kmeans(X.shape[1], len(centres), niter=iterations, max_points_per_centroid=len(X))
    model.train(X, init_centroids=centres)
    return model.centroids
