"""Other people's rankers: finding them by name, and calling them their way."""
