"""The paper's experiments, and plans for collecting comparisons."""
