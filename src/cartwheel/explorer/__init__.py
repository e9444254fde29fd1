"""The local page on which a table is explored without code."""
