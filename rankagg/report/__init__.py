"""Terminal, JSON, LaTeX, HTML and plots: the only code that formats."""
