"""Learning from tagged pages to pull the same fields out of others."""
