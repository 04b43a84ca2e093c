"""The statistical model: distributions, samples, and the conditions on them."""
