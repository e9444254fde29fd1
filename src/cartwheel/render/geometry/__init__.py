"""Where things lie in a picture. Plots and charts both draw from it, and it knows nothing of either."""
