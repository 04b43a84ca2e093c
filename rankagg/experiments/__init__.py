"""Sweeps of points, with their workers and their record. `reproduce` is the preset with the paper's experiments."""
