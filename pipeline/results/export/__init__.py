"""The input rows with their entity ids, and one merged row for each entity."""
