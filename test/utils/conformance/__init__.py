"""ONNX's operator tests, run through mtlc. See `python -m conformance --help`."""
