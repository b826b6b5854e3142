"""Count the entities by the lists that hold them, and correct that table for linkage error."""
