"""Population size from a capture table."""
