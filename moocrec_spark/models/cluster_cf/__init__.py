"""Similarities, neighbours and predicted ratings."""
