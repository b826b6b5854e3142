"""Group the records into entities, and estimate how wrong the grouping is."""
