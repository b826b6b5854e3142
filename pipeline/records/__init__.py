"""From the users' files to normalised records."""
