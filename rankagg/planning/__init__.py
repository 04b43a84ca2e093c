"""`plan`: how many comparisons are needed, and on which pairs."""
