"""People's names as the world writes them: cleaned, cut into their parts, and brought to one script."""
