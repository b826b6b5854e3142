"""Choose which pairs to compare, bring their records together, and count their patterns."""
