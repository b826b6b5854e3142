"""From linked records to the table that is estimated: which records count, and what is known of each person."""
