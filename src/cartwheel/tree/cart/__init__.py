"""Trees with a constant in each leaf. `fitting` picks a search: `exact`, `binned` or `distributed`."""
