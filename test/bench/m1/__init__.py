"""What Mesa's compiler for the M1 makes of kernels. It runs on Linux, and needs no such GPU."""
