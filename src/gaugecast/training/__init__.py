"""Gradient descent for many networks at once: the cohort, its engines, and the fused kernels."""
