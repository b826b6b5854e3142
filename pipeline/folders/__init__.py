"""The folders that runs write: their layout, their one writer, and their clean-up after a kill."""
