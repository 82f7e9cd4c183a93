"""Translates a Python function into one OpenCL C 1.2 kernel. `kernel.translate` is the way in."""
