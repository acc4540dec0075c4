"""Examples, the network, the training loop and the Horovod launch. Only executors import TensorFlow."""
