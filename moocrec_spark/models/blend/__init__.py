"""The blend: a learned ranker over candidates and features from many signals."""
