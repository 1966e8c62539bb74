"""The CPU, CUDA and OpenCL backends, and the choice between them."""
