"""Measure a run's errors by a blind random sample of pairs that people judge."""
