"""Measure a linkage against the truth."""
