"""Learner profiles from the Cluster-CF paper: memory weights, preferences, capabilities, PCA and KMeans."""
