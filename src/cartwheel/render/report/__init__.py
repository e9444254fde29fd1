"""One-file pages: reports, and the tree view that notebooks and the explorer share with them."""
