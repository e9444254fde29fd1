"""Thin scikit-learn adapters over the models."""
