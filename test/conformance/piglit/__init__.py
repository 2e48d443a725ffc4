"""The OpenCL program tests of piglit, from the package that `cargo xtask setup` unpacks."""
