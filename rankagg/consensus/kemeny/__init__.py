"""The Kemeny ranking, exactly and approximately."""
