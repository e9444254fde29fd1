"""From a file to cells of text, and from cells to typed columns. `cartwheel.files.tables` is the way in."""
