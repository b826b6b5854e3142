"""How two records resemble each other: levels of agreement, patterns, and the rules that define blocks."""
