"""Sample sizes that guarantee recovery: the paper's, and sharper ones."""
