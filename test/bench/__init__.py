"""The benchmarks that are written in Python, and the programs that all benchmarks compile."""
