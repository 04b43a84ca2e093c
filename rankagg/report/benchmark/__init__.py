"""What `benchmark` prints, draws and writes."""
