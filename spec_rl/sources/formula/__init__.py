"""Formulas: a small part of Python's expression syntax, checked once and then evaluated on whole arrays."""
