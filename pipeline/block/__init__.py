"""Choose and price the rules that say which pairs are compared."""
