"""The method, as plain functions that know nothing of Prefect. Each package imports only those below it."""
