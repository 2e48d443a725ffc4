"""The cost of launching a kernel that is already compiled, on two OpenCL platforms."""
