"""`rank`: scores, and the places that the data supports."""
