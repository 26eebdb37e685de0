"""One module per suite. Its `run(settings)` yields tables."""
