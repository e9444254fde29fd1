"""Compiled loops of model trees."""
