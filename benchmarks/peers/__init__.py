"""One adapter for each peer."""
