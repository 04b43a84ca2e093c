"""Other people's functions: finding them by name, calling them their way, and keeping them at arm's length."""
