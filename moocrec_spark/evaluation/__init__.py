"""Measuring models on held-out data: comparison, the quality gate and tuning."""
