"""Checks of the linkage that do not rest on the fitted model, since the model's own error rates fail with it."""
