"""darktable, an application whose kernels work on images."""
