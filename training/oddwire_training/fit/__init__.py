"""Fitting each detector with a library, and exporting it as the arrays that kernels read."""
