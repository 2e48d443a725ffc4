"""Whole models, run through mtlc. See `python -m models --help`."""
