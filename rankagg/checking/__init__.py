"""What it means to recover an order, and the tools that gather evidence for or against it."""
