"""`diagnose`: which conditions the data rules out, and so which algorithms the theory backs."""
