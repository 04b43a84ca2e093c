"""The search for the smallest distribution on which an algorithm or a conjecture fails."""
