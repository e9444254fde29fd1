"""A module for each command: its options, and what it prints. Heavy imports stay inside the functions."""
