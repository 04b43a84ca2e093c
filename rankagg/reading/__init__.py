"""Files and frames of comparisons or rankings, read into counts."""
