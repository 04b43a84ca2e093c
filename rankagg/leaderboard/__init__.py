"""What a user's comparisons support: `rank`, `diagnose` and the consensus of a file."""
