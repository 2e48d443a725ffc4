"""Kernels on images and the cost of a launch, on mtlc's OpenCL platform and on a peer."""
