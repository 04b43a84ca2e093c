"""People's own comparisons: reading, ranking and diagnosing them."""
