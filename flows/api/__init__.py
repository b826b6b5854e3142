"""The Python function behind each command. `linkcount` offers them at its top level."""
