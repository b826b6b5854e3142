"""Stage 1: read the lists and normalise their values."""
