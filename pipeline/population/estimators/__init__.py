"""Multiple-systems estimators. Each takes one capture table and returns an estimate with its interval."""
