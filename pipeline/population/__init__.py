"""From entities to the capture table, its correction for linkage error, and the size of the population."""
