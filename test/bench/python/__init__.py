"""The benchmark of the Python package: `cargo xtask bench python`."""
