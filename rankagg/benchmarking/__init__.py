"""`benchmark`: how many comparisons any ranker needs, beside the reference algorithms and the lower bound."""
