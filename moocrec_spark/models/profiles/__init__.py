"""Memory weights, preferences, capabilities, PCA and KMeans."""
