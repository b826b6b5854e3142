"""Group the records into entities, and measure how wrong the grouping is likely to be."""
