"""A small convolutional network, written once for NumPy and CuPy."""
