"""Learn from a bounded sample what the later stages need before they see all the records."""
