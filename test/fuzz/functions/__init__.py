"""Host functions in MLIR, which its own path to the processor also runs."""
