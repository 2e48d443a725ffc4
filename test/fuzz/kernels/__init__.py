"""Kernels in the gpu dialect and in OpenCL C, which PoCL also runs."""
