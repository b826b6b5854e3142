"""Ids that last: carry the previous run's entity ids over, and say what has changed since."""
