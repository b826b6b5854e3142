"""The Prefect server that linkcount starts when none is configured."""
