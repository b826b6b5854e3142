"""Overlapping lists of made-up people, with the truth."""
