"""Trees: their arrays, the searches that grow them, and pruning."""
