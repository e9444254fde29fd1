"""From cells of text to numbers, dates, booleans and levels. Start at `columns.py`."""
