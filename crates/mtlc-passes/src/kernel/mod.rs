//! Passes on kernels. They run on each partition, which is a module of its own.
