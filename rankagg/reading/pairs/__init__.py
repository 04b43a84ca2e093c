"""Tables with one pair of items in each row."""
