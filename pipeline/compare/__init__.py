"""Turn pairs of records into agreement patterns, and count the patterns."""
