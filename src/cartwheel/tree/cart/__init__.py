"""Trees with a constant in each leaf: their searches, and the cross-validation that sizes them."""
