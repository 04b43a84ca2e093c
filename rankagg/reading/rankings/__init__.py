"""Whole rankings, in tables and in PrefLib's files."""
