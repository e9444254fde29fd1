"""Models and their scores as plain text and as data frames."""
