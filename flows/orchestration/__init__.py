"""The Prefect flows, of one run and of a schedule, and what they show in the UI."""
