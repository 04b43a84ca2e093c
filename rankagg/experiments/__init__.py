"""`reproduce`: the paper's experiments."""
