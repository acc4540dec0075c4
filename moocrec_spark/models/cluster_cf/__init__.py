"""Cluster-CF: user-based collaborative filtering within clusters.

The "pool" is the indexed sample of learners in which everyone's neighbours are sought.
"""
