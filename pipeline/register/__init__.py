"""Carry a run over to the next: ids that last, and what has changed since."""
