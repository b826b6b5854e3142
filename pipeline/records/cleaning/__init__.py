"""Bring the values of one column to one spelling."""
