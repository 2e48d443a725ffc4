"""Other projects' test suites, run through mtlc. See `python -m conformance [SUITE] --help`."""
