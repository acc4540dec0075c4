"""SODNN: its examples, network, training loop and Horovod launch. Only executors import TensorFlow.

A "rank" is one of the processes that train together. A "pooling" is a weighted sum of a history's embeddings.
"""
