"""Errors, stage timing, array helpers, top-k selection and ranking metrics. Nothing here knows about Spark."""
