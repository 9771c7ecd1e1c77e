"""The fused kernels for a GPU, in Triton. Only `choice.py` can be imported where Triton is missing."""
