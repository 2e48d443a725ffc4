"""The GPU benchmark. `prepare` makes a bundle, in which `run` needs only NumPy and PyTorch."""
