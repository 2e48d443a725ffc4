"""The benchmark of hand-written kernels. `prepare` makes a bundle, in which `run` needs only NumPy."""
