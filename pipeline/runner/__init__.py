"""Takes a job through the stages on a cluster, and publishes their outputs. No stage imports it."""
