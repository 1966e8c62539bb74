"""The bottom layer: plain-array types, argument checks, compilation, threads and memory."""
