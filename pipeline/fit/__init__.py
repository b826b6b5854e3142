"""Fit the Fellegi-Sunter model to the pattern counts."""
