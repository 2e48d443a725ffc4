"""Differential fuzzing of the compiler. See `python -m fuzz --help`."""
