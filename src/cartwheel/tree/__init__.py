"""Trees: their arrays, losses and leaf models, the searches that grow them, and pruning."""
