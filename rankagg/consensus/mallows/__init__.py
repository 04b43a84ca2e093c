"""Kendall's distance, the Mallows models, and their fits."""
