"""The values that the reading options take. The command line lists them in its help, so this file imports nothing."""

TIE_SHARES = {"half": 0.5, "drop": 0.0}
"""For each value of `ties`, how much of a win a tie gives each side."""
UNRANKED = ("ignore", "last")
"""An item that a ranking leaves out is not compared, or is below all that it ranks."""
