"""The audit, which gives any ranker its own row of Figure 1."""
