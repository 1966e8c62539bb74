"""One driver and one kernel source for CUDA and OpenCL."""
