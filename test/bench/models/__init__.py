"""Whole models, run through mtlc. See `python -m bench.models --help`."""
