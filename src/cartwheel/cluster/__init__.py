"""k-means, kernel k-means, the choice of k, and cluster profiles."""
