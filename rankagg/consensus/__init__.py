"""Kendall's distance, Mallows models, and exact and approximate consensus rankings."""
